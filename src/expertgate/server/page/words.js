// Numbers and names, as text.

/** @type {(number: number, one: string, many?: string) => string} */
export const count = (number, one, many = `${one}s`) => `${figure(number)} ${number === 1 ? one : many}`;

/** @param {number} number */
export const figure = (number) => number.toLocaleString("en");

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

/** @param {string[]} names */
export const quoted = (...names) => names.map((name) => `“${name}”`).join(", ");

/** @param {Name} name */
export const fullName = ({ task, label }) => (label === null ? task : `${task} / ${label}`);

/**
 * The server's messages start in lower case, often with a name, whose case must stay.
 * @param {unknown} error
 */
export const reason = (error) => `Error: ${error instanceof Error ? error.message : error}`;

export const { compare } = new Intl.Collator("en", { numeric: true });

/** @type {(task: Task, kind: Kind) => string} */
export const facts = (task, kind) => {
  const { examples, classes, groups, accuracy, accuracy_interval: bounds, untried, gain, score } = task;
  const interval = bounds ? ` (${bounds.map((one) => Math.round(100 * one)).join("–")})` : "";
  // With one class, every answer is right.
  const several = classes.length > 1;
  return [
    count(examples, kind.example),
    groups !== null && count(groups, "independent group"),
    several && accuracy !== null && `${percent(accuracy)}${interval} balanced accuracy`,
    several && untried.length && `${count(untried.length, "class", "classes")} untried`,
    gain !== null && (gain > 0 ? `${gain.toFixed(1)} dB gained` : "no gain"),
    score !== null && `score ${score.toFixed(1)}`,
  ]
    .filter(Boolean)
    .join(" · ");
};
