// Renaming, forgetting and undoing, each after a question.

import { call } from "./api.js";
import { bank, findTask, refresh } from "./bank.js";
import { confirm } from "./dialog.js";
import { $, say } from "./dom.js";
import { quoted, reason } from "./words.js";

/** @param {Promise<string>} change It gives what to say. */
async function report(change) {
  const said = await change.catch(reason);
  await refresh().catch(() => {});
  say($("changed"), said);
  $("changed").focus(); // The button that had it has been drawn again.
}

/** @param {string} name */
export async function renameTask(name) {
  const to = await confirm({ title: `Rename ${quoted(name)}`, yes: "Rename it", name });
  if (to === null || to === name) return;
  await report(call("POST rename", { query: { name, to } }).then(() => `Renamed ${quoted(name)} to ${quoted(to)}.`));
}

/** @type {(name: string, label: string) => Promise<void>} */
export const renameClass = async (name, label) => {
  const to = await confirm({ title: `Rename the class ${quoted(label)}`, yes: "Rename it", name: label });
  if (to === null || to === label) return;
  const join = findTask(name)?.classes.includes(to);
  const text = `${quoted(name)} has a class ${quoted(to)} already. The two will be one.`;
  if (join && (await confirm({ title: "Join the two classes?", text, yes: "Join them" })) === null) return;
  const said = `${join ? "Joined" : "Renamed"} ${quoted(label)} to ${quoted(to)}.`;
  await report(call("POST rename", { query: { name, class: label, to, join } }).then(() => said));
};

/** @type {(name: string, label: string) => Promise<void>} */
export const forgetClass = async (name, label) => {
  const question = { title: `Forget the class ${quoted(label)}?`, text: "Undo can bring it back.", yes: "Forget it" };
  if ((await confirm({ ...question, danger: true })) === null) return;
  await report(call("DELETE tasks", { query: { name, class: label } }).then(() => `Forgot ${quoted(label)}.`));
};

/** @param {Change} last */
export async function undo({ task: name, change, detail, time }) {
  const text = `${new Date(time).toLocaleString()}: ${change}, ${detail}.`;
  if ((await confirm({ title: `Undo the last change of ${quoted(name)}?`, text, yes: "Undo it" })) === null) return;
  await report(call("POST undo", { query: { name, time } }).then(() => `Took back: ${change}, ${detail}.`));
}

/**
 * The tasks whose columns need this one's. A set visits what is added to it on the way.
 * @param {string} name
 */
function readers(name) {
  const found = new Set([name]);
  for (const parent of found) for (const task of bank.tasks) if (task.parents.includes(parent)) found.add(task.name);
  return [...found].slice(1);
}

/** @type {(name: string) => Promise<void>} */
export const forgetTask = async (name) => {
  const others = readers(name);
  const also = others.length ? `The tasks that read from it will be forgotten too: ${quoted(...others)}. ` : "";
  const question = { title: `Forget ${quoted(name)}?`, text: `${also}This cannot be undone.`, yes: "Forget it" };
  if ((await confirm({ ...question, danger: true })) === null) return;
  // A task that was learned while the question stood must not go without having been named.
  await refresh().catch(() => {});
  if (readers(name).some((one) => !others.includes(one))) return forgetTask(name);
  await report(
    call("DELETE tasks", { query: { name, cascade: others.length > 0 } }).then(
      ({ task, dependants, descendants }) =>
        `Forgot ${quoted(task, ...dependants)}.` +
        (descendants.length ? ` Experts that were started from it keep working: ${quoted(...descendants)}.` : ""),
    ),
  );
};
