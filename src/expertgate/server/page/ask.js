// Taking pictures in, and counting what became of them.

import { bank, ownKind } from "./bank.js";
import { confirm } from "./dialog.js";
import { $, button, fill, folded, make, named, offer, option, say } from "./dom.js";
import { on, sleep } from "./events.js";
import { chosen, isFolder, onChoice, onDrop } from "./files.js";
import { clear, isUnknown, items, save, where } from "./items.js";
import { keepFiles } from "./keeping.js";
import { bystanders, questions } from "./questions.js";
import { count, figure } from "./words.js";
import "./queue.js";

/** The page stands still while it waits for each file's size. */
const AT_ONCE = 64;

/** @type {Set<string>} */
const passed = new Set();
let listed = "";

const asking = () => ({ task: $("expert").value, always: $("always").checked });

/** @param {Item} item */
const isStale = (item) => item.answer && !item.waiting && item.files.length && item.version !== bank.version;

on("bank", () => {
  const kind = ownKind();
  $("invitation").textContent = kind ? `Drop ${kind.input}s or a folder here` : "Nothing to ask yet";
  $("hint").textContent = kind?.hint ?? "Teach the bank its first task, then drop pictures here.";
  for (const control of [$("choose"), $("choose-many"), $("expert"), $("always")]) control.disabled = !kind;
  offer($("expert"), [option("Chosen by the gates", ""), bank.tasks.map(({ name }) => option(name, name))]);
  showCounts();
});
on("items", showCounts);

/** @param {Entry[]} found */
async function ask(found) {
  const kind = ownKind();
  if (!kind || !found.length) return;
  const files = found.filter((one) => !isFolder(one));
  const aside = bystanders(files);
  for (const { path } of aside) passed.add(path);
  const wanted = files.filter((one) => !aside.has(one));
  const [all, query] = [questions(wanted, kind.frames), asking()];
  const copies = [];
  say($("notice"), all.length ? "" : "That folder is empty.");
  for (let first = 0; first < all.length; first += AT_ONCE) {
    const asked = all.slice(first, first + AT_ONCE).map(({ name, files }) => {
      // The same file again is the same question, and keeps its fix.
      const id = JSON.stringify([name, files.map(({ file }) => [file.size, file.lastModified])]);
      const item = { ...items.get(id), id, name, files, query, waiting: true };
      items.set(id, item);
      return item;
    });
    save(asked);
    copies.push(keepFiles(asked));
    await sleep(0);
  }
  const kept = await Promise.all(copies);
  if (kept.includes(false)) say($("notice"), "The browser cannot keep all of these files through a reload.");
}

/** @type {(some: Item[], query?: Query) => void} */
export const askAgain = (some, query = asking()) => {
  for (const item of some) Object.assign(item, { waiting: true, query });
  save(some);
};

function showCounts() {
  const done = where((item) => !item.waiting);
  const failed = done.filter((item) => item.error);
  const unknown = done.filter(isUnknown).length;
  const tally = { answered: done.length - failed.length - unknown, unknown, failed: failed.length };
  const counts = Object.entries(tally).flatMap(([what, number]) => (number ? `${figure(number)} ${what}` : []));
  const busy = done.length < items.size;
  const far = busy ? `Asked ${figure(done.length)} of ${figure(items.size)}${counts.length ? ": " : ""}` : "";
  $("summary").ariaBusy = String(busy);
  say($("summary"), items.size ? `${far}${counts.join(", ")}${busy ? "…" : "."}` : "");
  Object.assign($("asked"), { hidden: !busy, value: done.length / (items.size || 1) });
  $("clear").hidden = !items.size;
  $("stale").hidden = !ownKind() || !done.some(isStale);
  if (listed === JSON.stringify([failed.map(({ id, error }) => [id, error]), passed.size])) return;
  listed = JSON.stringify([failed.map(({ id, error }) => [id, error]), passed.size]);
  const open = [...$("failures").querySelectorAll("details")].map((one) => one.open);
  const retry = () => {
    $("summary").focus();
    askAgain(failed);
  };
  fill(
    $("failures"),
    folded(`${figure(failed.length)} failed`, failed, ({ name, error }) => [make("b", named(name)), `: ${error}`]),
    folded(`${count(passed.size, "sidecar or note", "sidecars or notes")} passed over`, [...passed], named),
    failed.length && button("button.quiet", "Retry", retry, "those that failed"),
  );
  for (const [at, one] of [...$("failures").querySelectorAll("details")].entries()) one.open = open[at] ?? false;
}

onChoice($("choose"), $("files"), ask);
onChoice($("choose-many"), $("ask-folder"), ask);
onDrop(document.documentElement, $("ask-drop"), ask);
document.onpaste = (event) => ask(chosen(event.clipboardData?.files));
$("again").onclick = () => {
  $("summary").focus();
  askAgain(where(isStale));
};
$("clear").onclick = async () => {
  const fixes = count(where((item) => item.fix).length, "fix", "fixes");
  const question = { title: "Clear the answers?", text: `${fixes} will be lost, and not taught.`, yes: "Clear them" };
  if (where((item) => item.fix).length && (await confirm({ ...question, danger: true })) === null) return;
  passed.clear();
  say($("notice"), "");
  clear();
  $("choose").focus();
};
