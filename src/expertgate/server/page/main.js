// Puts the page together, and keeps it in step with the server.

import { statusOf, token } from "./api.js";
import { bank, refresh } from "./bank.js";
import { $, say } from "./dom.js";
import { on, sleep } from "./events.js";
import { restore } from "./items.js";
import { reason } from "./words.js";
import "./ask.js";
import "./correct.js";
import "./csv.js";
import "./groups.js";
import "./tasks.js";
import "./teach.js";

/** Seconds between looks at the bank, and at a run. */
const [EVERY, OFTEN] = [2, 0.3];
let restored = false;

async function look(briefly = false) {
  try {
    await refresh(briefly);
    $("trouble").hidden = $("unlock").hidden = true;
    $("main").hidden = $("sections").hidden = false;
    if (!restored) restore();
    restored = true;
  } catch (error) {
    const locked = statusOf(error) === 401;
    $("trouble").hidden = locked;
    say($("trouble"), `${reason(error)} The page will go on by itself once that is mended.`);
    if (!locked) return;
    $("main").hidden = $("sections").hidden = true;
    $("unlock").hidden = false;
    $("wrong-token").textContent = token.get() ? "That is not this server's token." : "";
    $("token").select();
    $("token").focus();
  }
}

on("bank", () => {
  const { name, kind } = bank.about;
  document.title = `${name} · expertgate`;
  $("bank").textContent = [name, kind].filter(Boolean).join(" · ");
});
$("unlock").onsubmit = async (event) => {
  event.preventDefault();
  token.set($("token").value.trim());
  await look();
  $("choose").focus();
};
document.onvisibilitychange = () => document.hidden || !$("unlock").hidden || look();

await look();
for (let waited = 0; ; waited += OFTEN) {
  await sleep(OFTEN);
  const due = waited >= EVERY;
  if (due) waited = 0;
  if (!document.hidden && $("unlock").hidden && (due || bank.run?.state === "running")) await look(!due);
}
