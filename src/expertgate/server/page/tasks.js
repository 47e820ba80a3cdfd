// The list of tasks, and forgetting one.

import { call } from "./api.js";
import { $, count, make, percent, set } from "./dom.js";

const CLASSES = 12;

export function showTasks(bank, tasks, [kind]) {
  $("no-tasks").hidden = tasks.length > 0;
  const rows = tasks.map((task) => {
    const chips = (names) => make("ul.chips", names.map((name) => make("li", name)));
    const more = task.classes.slice(CLASSES);
    const button = set(make("button.quiet", "Forget"), { ariaLabel: `Forget ${task.name}` });
    button.onclick = () => askToForget(task.name, readers(task.name, tasks));
    return make(
      "li",
      make("div.row", make("h3", task.name), bank.learning && button),
      make("p.muted", facts(task, kind)),
      ...bank.drift.filter((one) => one.task === task.name).map((one) => make("p.error", drifting(one))),
      task.classes.length && chips(task.classes.slice(0, CLASSES)),
      more.length && make("details", make("summary", count(more.length, "more class", "more classes")), chips(more)),
    );
  });
  $("tasks").replaceChildren(...rows);
}

function drifting({ outside, inputs }) {
  return `${outside} of its last ${inputs} inputs fell just outside it. If they come from a new source, add a few of them.`;
}

export function facts({ examples, groups, accuracy, accuracy_interval: bounds, untried, gain, score }, kind) {
  const interval = bounds ? ` (${bounds.map((one) => Math.round(100 * one)).join("–")})` : "";
  return [
    count(examples, kind.example),
    groups !== null && count(groups, "independent group"),
    accuracy !== null && `${percent(accuracy)}${interval} balanced accuracy`,
    untried.length && `${count(untried.length, "class", "classes")} untried`,
    gain !== null && `${gain < 0 ? "" : "+"}${gain.toFixed(1)} dB validation gain`,
    score !== null && `score ${score.toFixed(1)}`,
  ].filter(Boolean).join(" · ");
}

/** The tasks whose columns need this one's. A set visits what is added to it on the way. */
function readers(name, tasks) {
  const found = new Set([name]);
  for (const parent of found) for (const task of tasks) if (task.parents.includes(parent)) found.add(task.name);
  return [...found].slice(1);
}

function askToForget(name, others) {
  const list = (names) => names.map((one) => `“${one}”`).join(", ");
  const also = others.length ? `The tasks that read from it will be forgotten too: ${list(others)}. ` : "";
  $("confirm-title").textContent = `Forget “${name}”?`;
  $("confirm-text").textContent = `${also}This cannot be undone.`;
  $("forget").onclick = async () => {
    $("confirm").close();
    // A task that was learned while the question stood must not go without having been named.
    const now = await call("GET", "tasks").then((tasks) => readers(name, tasks), () => others);
    if (now.some((one) => !others.includes(one))) return askToForget(name, now);
    $("tasks-title").focus();
    $("forgotten").textContent = await call("DELETE", "tasks", { query: { name, cascade: others.length > 0 } }).then(
      ({ task, dependants, descendants }) =>
        `Forgot ${list([task, ...dependants])}.` +
        (descendants.length ? ` Experts that were started from it keep working: ${list(descendants)}.` : ""),
      ({ message }) => message,
    );
    document.dispatchEvent(new Event("bankchange"));
  };
  $("confirm").showModal();
}

$("keep").onclick = () => $("confirm").close();
