// Keeps the page in step with the bank, which the command line may change at any time.

import { call, token } from "./api.js";
import { showAsking } from "./ask.js";
import { $ } from "./dom.js";
import { showTasks } from "./tasks.js";
import { resume, showTeaching } from "./teach.js";

const EVERY = 3000;
let shown;

async function refresh() {
  try {
    const [bank, tasks] = await Promise.all([call("GET", "bank"), call("GET", "tasks")]);
    $("trouble").hidden = $("unlock").hidden = true;
    $("main").hidden = false;
    // Drawing again would take the keyboard's focus away.
    if (shown !== (shown = JSON.stringify([bank, tasks]))) {
      const kinds = await call("GET", "kinds").catch((error) => {
        shown = null;
        throw error;
      });
      document.title = `${bank.name} · expertgate`;
      $("bank").textContent = [bank.name, bank.kind].filter(Boolean).join(" · ");
      for (const show of [showAsking, showTasks, showTeaching]) show(bank, tasks, kinds);
    }
    if (bank.learning) await resume();
  } catch ({ status, message }) {
    $("trouble").hidden = status === 401;
    if ($("trouble").textContent !== message) $("trouble").textContent = message;
    if (status !== 401) return;
    $("main").hidden = true;
    $("unlock").hidden = false;
    $("wrong-token").textContent = token.get() ? "That is not this server's token." : "";
    $("token").select();
    $("token").focus();
  }
}

$("unlock").onsubmit = async (event) => {
  event.preventDefault();
  token.set($("token").value.trim());
  await refresh();
  $("choose").focus();
};
document.addEventListener("bankchange", refresh);
setInterval(() => document.hidden || !$("unlock").hidden || refresh(), EVERY);
refresh();
