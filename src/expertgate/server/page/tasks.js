// The list of tasks, with their classes.

import { call } from "./api.js";
import { bank, ownKind } from "./bank.js";
import { $, button, fill, make, named, set } from "./dom.js";
import { on } from "./events.js";
import { forgetClass, forgetTask, renameClass, renameTask, undo } from "./mend.js";
import { count, facts, figure, reason } from "./words.js";

/** @type {Set<string>} The tasks whose classes are shown. */
const opened = new Set();

on("bank", () => {
  const kind = ownKind();
  $("no-tasks").hidden = bank.tasks.length > 0;
  fill($("tasks"), kind && bank.tasks.map((task) => row(task, kind)));
});

/** @type {(task: Task, kind: Kind) => Child} */
const row = (task, kind) => {
  const { name } = task;
  const last = bank.history.find((one) => one.task === name);
  const actions = make(
    "div.actions",
    last && button("button.quiet", "Undo", () => undo(last), `the last change of ${name}`),
    button("button.quiet", "Rename", () => renameTask(name), name),
    button("button.quiet", "Forget", () => forgetTask(name), name),
  );
  return make(
    "li",
    make("div.row", make("h3", named(name)), bank.about.learning && actions),
    make("p.muted", facts(task, kind)),
    bank.about.drift.map((one) => one.task === name && make("p.error", drifting(one))),
    task.classes.length && classes(task),
  );
};

/** @param {Drift} drift */
const drifting = ({ outside, inputs }) =>
  `${outside} of its last ${inputs} inputs fell just outside it. If they come from a new source, add a few of them.`;

/**
 * They are counted only when they are shown, since that reads the task's statistics.
 * @param {Task} task
 */
function classes({ name, classes: labels }) {
  const list = make("ul.classes");
  const details = make("details", make("summary", count(labels.length, "class", "classes")), list);

  /** @param {Record<string, number | null>} counts */
  const line = (counts) => (/** @type {string} */ label) =>
    make(
      "li",
      make("span", named(label), " ", counts[label] != null && make("small.muted", figure(counts[label]))),
      bank.about.learning && [
        button("button.quiet", "Rename", () => renameClass(name, label), `class ${label}`),
        button("button.quiet", "Forget", () => forgetClass(name, label), `class ${label}`),
      ],
    );
  const ontoggle = async () => {
    opened[details.open ? "add" : "delete"](name);
    if (!details.open) return;
    const found = call("GET classes", { query: { name } }).then((counts) => labels.map(line(counts[name])));
    fill(list, await found.catch((error) => make("li.error", reason(error))));
  };
  return set(details, { ontoggle, open: opened.has(name) });
}
