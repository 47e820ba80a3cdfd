// Everything that was asked about, with its answer and its fix.

import { bank } from "./bank.js";
import { tell } from "./events.js";
import { discard, keep, load } from "./keeping.js";

/** @type {Map<string, Item>} */
export const items = new Map();

export async function restore() {
  for (const item of await load(bank.about.name)) if (!items.has(item.id)) items.set(item.id, item);
  tell("items");
}

/** @param {Item[]} changed */
export function save(changed) {
  keep(changed.filter((item) => items.get(item.id) === item));
  tell("items");
}

export function clear() {
  items.clear();
  discard();
  tell("items");
}

/** @param {(item: Item) => unknown} test */
export const where = (test) => [...items.values()].filter(test);

/** @param {Item} item */
export const isUnknown = ({ answer }) => answer?.task === null;

/**
 * It was answered only because that was asked for.
 * @param {Item} item
 */
export const isGuess = ({ answer, query }) =>
  Boolean(answer?.task && (query.task || query.always) && answer.novelty > bank.reading.accept);

/** @type {(item: Item, name: Name) => boolean} */
export const gives = (item, { task, label }) =>
  item.answer?.task === task && (item.answer.label ?? null) === label && !isGuess(item);

/**
 * Set the right answer of each, or with none take it back.
 * @type {(some: Item[], name: Name | undefined) => void}
 */
export const fix = (some, name) => {
  for (const item of some) item.fix = name && !gives(item, name) ? name : undefined;
  save(some);
};

/**
 * Their pictures, each under a name that the server takes and that no other has.
 * @param {Item[]} some
 */
export function uploads(some) {
  const taken = new Set(["corrections"]);
  return some.map((item) => {
    const own = item.name.replace(/^.*\//, "").replace(/^\.+|\\/g, "_");
    let path = own;
    for (let number = 2; taken.has(path); number++) path = `${number}/${own}`;
    taken.add(path);
    return { file: item.files[0].file, path, item };
  });
}
