// The form that teaches a task from a folder.

import { Failure, form } from "./api.js";
import { bank, findTask } from "./bank.js";
import { $, alone, button, fill, make, offer, option } from "./dom.js";
import { on, sleep } from "./events.js";
import { isFolder, onChoice, onDrop } from "./files.js";
import { preview } from "./preview.js";
import { start } from "./run.js";
import { count, quoted, reason } from "./words.js";

/** Seconds for which typing must pause before the folder is looked at again. */
const PAUSE = 0.3;

/** @type {Entry[]} */
let files = [];
/** The name of the one folder that holds them all, if there is one. */
let top = "";
/** The usual kind is only named when the user insists on it, so that data of another kind is refused. */
let insisted = false;
/** @type {{id: string, files: Entry[]} | null} The run that this form began. */
let own = null;
let looking = { control: new AbortController(), passed: Promise.resolve(false) };

const name = () => $("name").value.trim().normalize();
const known = () => findTask(name());
const kind = () => bank.kinds.find((one) => one.name === (bank.about.kind ?? $("kind").value)) ?? bank.kinds[0];

function arrange() {
  const { folder, trains, labelled, frames, verdicts } = kind();
  $("teach").hidden = $("to-teach").hidden = !bank.about.learning;
  $("no-upload").hidden = Boolean(folder);
  $("lesson").hidden = !folder;
  $("kind-row").hidden = Boolean(bank.about.kind);
  // Kinds that train use it anyway, and verdicts need a finer one.
  $("light-row").hidden = Boolean(bank.about.kind) || trains || verdicts.length > 0;
  $("steps-row").hidden = $("steps").disabled = !trains;
  $("label-row").hidden = !labelled;
  $("more").hidden = frames > 1;
  $("mode-row").hidden = $("mode").disabled = !known();
  // A trained expert needs its old examples too.
  $("add").disabled = trains;
  $("layout").textContent = `Drop here ${folder}.`;
}

/** @returns {Query} */
const query = () => ({
  name: name(),
  kind: (insisted || !kind().usual) && kind().name,
  encoder: !$("light-row").hidden && $("light").checked && "light",
  steps: kind().trains && $("steps").value,
  label: kind().labelled && $("label").value.trim(),
  group: !$("more").hidden && $("group").value.trim(),
  [$("mode").value]: Boolean(known()),
});

/** The folder is the data set, unless it is being added under the name of one of the task's classes. */
function lesson() {
  const isClass = $("mode").value === "add" && known()?.classes.includes(top.normalize());
  return !top || isClass ? files : files.map(({ file, path }) => ({ file, path: path.slice(top.length + 1) || "/" }));
}

/** @param {Entry[]} found */
function choose(found) {
  const first = found[0]?.path.split("/")[0];
  const whole = found.length > 0 && found.every(({ path }) => path.startsWith(`${first}/`));
  const suggested = !name() || $("name").value === top;
  [files, top, insisted] = [found, whole ? first : "", false];
  if (suggested && $("name").value !== top) {
    $("name").value = top;
    $("mode").value = "";
  }
  const { length } = files.filter((one) => !isFolder(one));
  $("chosen").textContent = found.length ? `${top && `${top}: `}${count(length, "file")}` : "";
  if (found.length) $("name").focus();
  look();
}

function look() {
  arrange();
  looking.control.abort();
  fill($("refusal"));
  const control = new AbortController();
  const ready = files.length > 0 && name() !== "" && (!known() || $("mode").value !== "");
  fill($("preview"), ready && make("p.muted", "Looking at the folder…"));
  const show = async () => {
    await sleep(PAUSE);
    try {
      control.signal.throwIfAborted();
      fill($("preview"), await preview(lesson(), query(), control.signal));
      return true;
    } catch (error) {
      if (control.signal.aborted) return false;
      fill($("preview"));
      refuse(error);
      return false;
    }
  };
  looking = { control, passed: ready ? show() : Promise.resolve(false) };
}

/** @param {unknown} error */
function refuse(error) {
  fill($("refusal"), make("p.error", reason(error)), error instanceof Failure && error.advice.map(follow));
}

/**
 * A button that does as the advice says, if this form can.
 * @param {Advice} advice
 */
function follow({ option: which, value }) {
  const other = which === "kind" && bank.kinds.find((one) => one.name === value);
  if (!other && which !== "label") return null;
  return button("button", `Use ${other ? quoted(other.purpose) : value}`, () => {
    $(other ? "kind" : "label").value = String(value);
    if (other) insisted = true;
    else $("more").setAttribute("open", "");
    $("learn").focus();
    look();
  });
}

const learn = alone($("learn"), async () => {
  if (!files.length) return refuse("choose a folder first.");
  // A refusal may have been the link's doing, so it is asked for again.
  if (!(await looking.passed)) look();
  if (!(await looking.passed)) return;
  fill($("refusal"));
  try {
    const [sent, whole] = [lesson(), files];
    const run = await start("POST tasks", { query: query(), body: form(sent) }, sent, name());
    own = run && { id: run.id, files: whole };
    clearIfLearned();
  } catch (error) {
    refuse(error);
    $("learn").focus();
  }
});

/** Only its own success empties the form. */
function clearIfLearned() {
  if (!own || own.id !== bank.run?.id || bank.run.state !== "learned") return;
  if (own.files === files) {
    for (const field of [$("name"), $("mode"), $("label"), $("group")]) field.value = "";
    choose([]);
  }
  own = null;
}

on("bank", () => {
  const kinds = bank.kinds.filter(({ folder }) => folder).toSorted((a, b) => Number(b.usual) - Number(a.usual));
  offer(
    $("kind"),
    kinds.map((one) => option(one.purpose, one.name)),
  );
  arrange();
});
on("run", clearIfLearned);
$("teach").onsubmit = (event) => {
  event.preventDefault();
  learn();
};
$("name").oninput = () => {
  $("mode").value = ""; // A choice that was made for one task is not kept for another.
  look();
};
$("kind").onchange = $("mode").onchange = $("label").oninput = $("group").oninput = look;
onChoice($("choose-folder"), $("folder"), choose);
onDrop($("teach"), $("teach-drop"), choose);
