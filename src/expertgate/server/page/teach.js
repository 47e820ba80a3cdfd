// Teaching a task from a folder, and watching it learn.

import { call, form } from "./api.js";
import { $, count, make, percent, set, sleep } from "./dom.js";
import { onChoice, onDrop } from "./files.js";
import { facts } from "./tasks.js";

const MOST_SKIPPED = 100;

let [bank, tasks, kinds, files, suggested, upload] = [{}, [], [], [], "", null];
const kind = () => kinds.find(({ name }) => name === (bank.kind ?? $("kind").value)) ?? kinds[0];
const trains = () => kind().trains;
const known = () => tasks.find(({ name }) => name === $("name").value.trim().normalize());
const busy = () => !$("running").hidden;

export function showTeaching(...latest) {
  [bank, tasks, kinds] = latest;
  const was = $("kind").value;
  const option = ({ name, purpose }) => set(make("option", purpose), { value: name, selected: name === was });
  $("kind").replaceChildren(...kinds.filter(({ folder }) => folder).map(option));
  arrange();
}

/** Pick up what was begun before a reload, or by another client. */
export async function resume() {
  if (!busy() && (await call("GET", "learning"))?.state === "running" && !busy()) run(async () => {});
}

function arrange() {
  $("teach").hidden = !bank.learning;
  $("no-upload").hidden = Boolean(kind().folder);
  $("lesson").hidden = !kind().folder || busy();
  $("kind-row").hidden = Boolean(bank.kind);
  $("light-row").hidden = Boolean(bank.kind) || trains();
  $("steps-row").hidden = $("steps").disabled = !trains();
  $("mode-row").hidden = $("mode").disabled = !known();
  // A trained expert needs its old examples too.
  $("add").disabled = Boolean(known()?.expert) && known().expert !== "linear";
  $("layout").textContent = `Drop here ${kind().folder}.`;
}

function choose(found) {
  // One folder is the data set, and gives its name. Several things are its contents.
  const top = found[0]?.path.split("/")[0];
  const whole = found.length > 0 && found.every(({ path }) => path.startsWith(`${top}/`));
  files = whole ? found.map(({ file, path }) => ({ file, path: path.slice(top.length + 1) })) : found;
  if ($("name").value === suggested) $("name").value = suggested = whole ? top : "";
  $("chosen").textContent = `${whole ? `${top}: ` : ""}${count(files.length, "file")}`;
  $("name").focus();
  rename();
}

/** Neither adding nor replacing can be undone, so a choice that was made for one task is not kept for another. */
function rename() {
  $("mode").value = "";
  arrange();
}

function showProgress(task, stage, done, total) {
  $("stage").textContent = `${task}: ${stage}${total ? `, ${percent(done / total)}` : "…"}`;
  if (total) $("progress").value = done / total;
  else $("progress").removeAttribute("value");
}

async function run(begin) {
  const focused = $("teach").contains(document.activeElement);
  $("outcome").replaceChildren();
  $("running").hidden = false;
  arrange();
  if (focused) $("running").focus();
  let now;
  try {
    await begin();
    while ((now = await call("GET", "learning"))?.state === "running") {
      showProgress(now.task, now.stage, now.done, now.total);
      await sleep(0.25);
    }
  } catch ({ message }) {
    now = upload?.signal.aborted ? {} : { error: message };
  }
  upload = null;
  if (now?.learned) {
    files = [];
    $("name").value = $("chosen").textContent = suggested = "";
  }
  $("outcome").append(...describe(now ?? {}).filter(Boolean));
  if ($("running").contains(document.activeElement)) $("outcome").focus();
  $("running").hidden = true;
  arrange();
  document.dispatchEvent(new Event("bankchange"));
}

function describe({ error, learned }) {
  if (!learned) return [error ? make("p.error", error) : make("p", "Stopped. The bank is as it was.")];
  const { task, overlaps, skipped } = learned;
  const reasons = skipped.slice(0, MOST_SKIPPED).map(({ input, reason }) => make("li", `${input}: ${reason}`));
  return [
    make("p", make("strong", `Learned “${task.name}”.`), ` ${facts(task, kind())}.`),
    task.gain < 0 && make("p.warning", "Its expert is worse than doing nothing. Give it more data or more steps."),
    ...overlaps.map(({ task, takes, gives }) =>
      make(
        "p.warning",
        `It overlaps “${task}”: it will take about ${percent(takes)} of that task's pictures, ` +
          `and lose about ${percent(gives)} of its own to it.`,
      ),
    ),
    skipped.length && make("details", make("summary", `${count(skipped.length, "file")} skipped`), make("ul", reasons)),
  ];
}

$("teach").onsubmit = (event) => {
  event.preventDefault();
  if (!files.length) return $("outcome").replaceChildren(make("p.error", "Choose a folder first."));
  const query = {
    name: $("name").value.trim(),
    kind: kind().name,
    encoder: !$("light-row").hidden && $("light").checked && "light",
    steps: trains() && $("steps").value,
    [$("mode").value]: Boolean(known()),
  };
  const sent = (done, total) => showProgress(query.name, "sending", done, total);
  sent(0, 0);
  run(async () => {
    upload = new AbortController();
    await call("POST", "tasks", { query, body: form(files), sent, signal: upload.signal });
    upload = null;
  });
};
$("stop").onclick = () => {
  upload?.abort();
  call("DELETE", "learning").catch(() => {}); // Whoever is watching the progress reports a server that has gone.
};
$("kind").onchange = arrange;
$("name").oninput = rename;
onChoice($("choose-folder"), $("folder"), choose);
onDrop($("teach"), $("teach").querySelector(".drop"), choose);
