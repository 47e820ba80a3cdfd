// The names that a right answer may have, and what a typed one means.

import { bank, findTask, ownKind } from "./bank.js";
import { $, fill, make, option, say, set } from "./dom.js";
import { on } from "./events.js";
import { where } from "./items.js";
import { fullName } from "./words.js";

/** @type {Map<string, Name>} The bank's own, and the new ones that fixes use. */
let known = new Map();
let offered = "";

const hasLabels = () => ownKind()?.labelled || ownKind()?.verdicts.length;

/** @param {Task} task */
const labels = ({ classes }) => (classes.length ? classes : (ownKind()?.verdicts ?? []));

function offerNames() {
  const own = bank.tasks.flatMap((task) =>
    (hasLabels() ? labels(task) : [null]).map((label) => ({ task: task.name, label })),
  );
  const fixes = where((item) => item.fix).flatMap((item) => item.fix ?? []);
  known = new Map([...own, ...fixes].map((name) => [fullName(name), name]));
  const texts = [...known.keys()];
  if (offered === texts.join("\n")) return;
  offered = texts.join("\n");
  fill(
    $("names"),
    texts.map((text) => option("", text)),
  );
}
on("bank", offerNames);
on("items", offerNames);

/**
 * A bare label belongs to the `near` task if that has it, or to the only task that has it, or else is new in `near`.
 * Undefined if there is no telling the task.
 * @type {(text: string, near?: string | null) => Name | undefined}
 */
const meant = (text, near) => {
  const names = [...known.values()];
  /** @type {(a: string | null, b: string) => boolean} */
  const same = (a, b) => a?.toLowerCase() === b.toLowerCase();
  const whole = known.get(text) ?? names.find((name) => same(fullName(name), text));
  if (whole) return whole;
  if (!hasLabels()) return { task: text, label: null };
  const owners = names.filter(({ label }) => same(label, text));
  if (owners.length) return owners.find(({ task }) => task === near) ?? (owners[1] ? undefined : owners[0]);
  // A task's own name may hold a slash.
  const start = bank.tasks.find(({ name }) => text.startsWith(`${name} /`))?.name.length ?? 0;
  const slash = text.indexOf("/", start);
  if (slash < 0) return near && !findTask(text) ? { task: near, label: text } : undefined;
  const [typed, label] = [text.slice(0, slash).trim(), text.slice(slash + 1).trim()];
  const task = names.find((name) => same(name.task, typed))?.task ?? typed;
  if (!task || !label) return undefined;
  return names.find((name) => name.task === task && same(name.label, label)) ?? { task, label };
};

/** @param {Name} name */
function newness({ task, label }) {
  const own = findTask(task);
  return !own ? "A new task" : label === null || labels(own).includes(label) ? "To be taught" : "A new class";
}

/**
 * A field for a right answer. Enter takes it and calls `next`, and Escape takes it back.
 * @param {{about: string, near: () => string | null | undefined, use: (name?: Name) => void, next: () => void}} how
 */
export function nameField({ about, near, use, next }) {
  const placeholder = hasLabels() ? "task / label" : "task";
  const input = set(make("input"), { ariaLabel: about, placeholder, autocomplete: "off", autocapitalize: "off" });
  const note = set(make("small"), { role: "status" });
  input.setAttribute("list", "names");
  let shown = "";

  const take = () => {
    const text = input.value.trim().normalize();
    if (text === shown && !input.ariaInvalid) return true;
    const name = text ? meant(text, near()) : undefined;
    input.ariaInvalid = text && !name ? "true" : null;
    say(note, input.ariaInvalid ? "Which task? Write it as task / label." : "");
    if (input.ariaInvalid) return false;
    input.value = shown = "";
    use(name);
    return true;
  };
  input.onchange = take;
  let entered = false;
  const finish = () => {
    if (!entered) return;
    entered = false;
    if (take()) next();
  };
  input.onfocus = () => input.select();
  input.onkeydown = ({ key, isComposing }) => {
    finish(); // A busy page hears the next key before its timer.
    if (key === "Escape") {
      input.value = "";
      take();
    }
    // The browser may put the name that was picked from its list into the field only after this event.
    if (key === "Enter" && !isComposing) {
      entered = true;
      setTimeout(finish);
    }
  };

  /** @param {Name} [name] */
  const show = (name) => {
    const text = name ? fullName(name) : "";
    if (text !== shown) input.value = shown = text;
    if (!input.ariaInvalid) say(note, name ? newness(name) : "");
  };
  return { element: make("div.fix", input, note), input, show };
}
