// How the last run ended, and taking it back.

import { call } from "./api.js";
import { bank, findTask, ownKind, refresh } from "./bank.js";
import { confirm } from "./dialog.js";
import { $, button, fill, folded, make, named, say } from "./dom.js";
import { tell } from "./events.js";
import { count, facts, percent, quoted, reason } from "./words.js";

const MOST_NAMED = 10;
let drawn = "";

/** @type {(run: Learning | null, focus?: boolean) => void} */
export const showOutcome = (run, focus) => {
  const shown = run && run.id !== sessionStorage.getItem("dismissed") && stands(run) ? run : null;
  const now = JSON.stringify([shown, shown && canUndo(shown)]);
  if (now === drawn) return;
  drawn = now;
  $("ended").hidden = !shown;
  fill($("outcome"), shown && describe(shown));
  fill(
    $("outcome-buttons"),
    shown && canUndo(shown) && button("button", "Undo", () => undo(shown), "what was just learned"),
    shown && button("button.quiet", "Dismiss", () => dismiss(shown)),
  );
  if (shown && focus) $("ended").focus();
};

/**
 * False once what it learned has been taken back or forgotten.
 * @param {Learning} run
 */
const stands = ({ steps }) =>
  steps.every(({ task, time }) =>
    time ? bank.history.some((one) => one.task === task && one.time === time) : findTask(task),
  );

/**
 * Only while its steps are still their tasks' last.
 * @param {Learning} run
 */
const canUndo = ({ steps }) =>
  steps.length > 0 &&
  [...Map.groupBy(steps, (step) => step.task)].every(([task, own]) => {
    const [step, last] = [own[own.length - 1], bank.history.find((one) => one.task === task)];
    return last ? last.time === step.time && last.change === step.change : !step.time;
  });

/** @type {(run: Learning) => Child} */
const describe = ({ task, state, error, on_page, learned, corrected, steps }) => {
  const name = task ? quoted(task) : "the fixes";
  if (state === "stopped") return make("p", `Learning ${name} was stopped. The bank is as it was.`);
  if (state === "failed") return make("p.error", `Learning ${name} failed: ${on_page ?? error}`);
  const tasks = [...new Set(steps.map((step) => step.task))];
  if (corrected) {
    const { corrections, unchanged, skipped } = corrected;
    const taught = `Taught ${count(corrections.length, "fix", "fixes")}${tasks.length ? ` to ${quoted(...tasks)}` : ""}.`;
    return [make("p", make("b", taught), unchanged && ` ${unchanged} needed no change.`), skips(skipped)];
  }
  const [kind, own] = [ownKind(), learned?.task ?? (tasks[1] ? undefined : findTask(task))];
  return [
    make("p", make("b", `Learned ${tasks[1] ? quoted(...tasks) : name}.`), kind && own && ` ${facts(own, kind)}.`),
    kind && own && warnings(own, kind).map((text) => text && make("p.warning", text)),
    learned && findings(learned),
  ];
};

/** @param {string[]} names */
const some = (names) => quoted(...names.slice(0, MOST_NAMED)) + (names[MOST_NAMED] ? " and more" : "");

/** @type {(task: Task, kind: Kind) => (string | false)[]} */
const warnings = ({ gain, classes, untried }, { baseline, no_gain, labelled }) => [
  gain !== null &&
    gain <= 0 &&
    `Its expert did no better than ${baseline}${no_gain}. For more, replace it with more data or more training steps.`,
  labelled && classes.length === 1 && "It has only one class, so it gives every picture that label.",
  classes.length > 1 &&
    untried.length > 0 &&
    `These classes could not be tried, as each shows one object: ${some(untried)}. Add pictures of another.`,
];

/** @type {(learned: Learned) => Child} */
const findings = ({ task, new_classes: added, overlaps, suspects, skipped }) => [
  added.length && added.length < task.classes.length && make("p", `New classes: ${some(added)}.`),
  overlaps.map(({ task, takes, gives }) =>
    make(
      "p.warning",
      `It overlaps ${quoted(task)}: it will take about ${percent(takes)} of that task's pictures, `,
      `and lose about ${percent(gives)} of its own to it.`,
    ),
  ),
  folded(`${count(suspects.length, "label")} may be wrong`, suspects, ({ input, label, looks_like }) => [
    named(input),
    ` is labelled ${quoted(label)}, but looks like ${quoted(looks_like)}.`,
  ]),
  skips(skipped),
];

/** @param {Skipped[]} skipped */
const skips = (skipped) =>
  folded(`${count(skipped.length, "file")} skipped`, skipped, ({ input, reason }) => [named(input), `: ${reason}`]);

/** @param {Learning} run */
function dismiss(run) {
  sessionStorage.setItem("dismissed", run.id);
  showOutcome(null);
  $("tasks-title").focus();
}

/** @param {Learning} run */
async function undo(run) {
  const made = quoted(...run.steps.filter(({ time }) => !time).map(({ task }) => task));
  const question = { title: "Take it back?", text: `That forgets ${made}, which it made.`, yes: "Take it back" };
  if (made && (await confirm({ ...question, danger: true })) === null) return;
  try {
    await refresh();
    if (!canUndo(run)) throw new Error("the bank has changed since. Each task's own Undo takes back its last change.");
    for (const { task: name, time } of run.steps.toReversed()) {
      await (time ? call("POST undo", { query: { name, time } }) : call("DELETE tasks", { query: { name } }));
    }
    dismiss(run);
    say($("changed"), "Took it back.");
    if (run.corrected) tell("undone");
    await refresh();
  } catch (error) {
    say($("changed"), reason(error));
  }
}
