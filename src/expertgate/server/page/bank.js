// The bank as the server last told of it. The command line, or another tab, may change it at any time.

import { call } from "./api.js";
import { tell } from "./events.js";

export const bank = {
  /** @type {About} */
  about: { name: "", kind: null, learning: false, drift: [] },
  /** @type {Task[]} */
  tasks: [],
  /** @type {Change[]} */
  history: [],
  /** @type {Kind[]} Its own or, while it has no tasks, every kind. */
  kinds: [],
  /** @type {Reading} */
  reading: { accept: 1, pictures: [], notes: [] },
  /** @type {Learning | null} */
  run: null,
  /** It differs whenever an answer might. */
  version: "",
};

export const ownKind = () => (bank.about.kind ? bank.kinds[0] : undefined);

/** @param {string} name */
export const findTask = (name) => bank.tasks.find((task) => task.name === name);

let known = "";
/** @type {Promise<unknown>} */
let latest = Promise.resolve();

/** One at a time, so that an older reply never replaces a newer. `briefly` asks only how a run is getting on. */
export function refresh(briefly = false) {
  const next = latest.then(() => read(briefly));
  latest = next.catch(() => {});
  return next;
}

/** @param {boolean} briefly */
async function read(briefly) {
  const about = briefly ? bank.about : await call("GET bank");
  // Before the tasks, so that a run that has ended is never ahead of them.
  const run = about.learning ? await call("GET learning") : null;
  if (!briefly || run?.state !== "running") {
    const [tasks, history] = await Promise.all([call("GET tasks"), about.learning ? call("GET history") : []]);
    const now = JSON.stringify([about, tasks, history]);
    // Drawing again would take the keyboard's focus away.
    if (now !== known) {
      const [own, kinds, reading] = await Promise.all([call("GET bank"), call("GET kinds"), call("GET reading")]);
      Object.assign(bank, { about: own, tasks, history, kinds, reading, version: digest(JSON.stringify(tasks)) });
      known = now;
      tell("bank");
    }
  }
  bank.run = run;
  tell("run");
}

/**
 * FNV-1a. The browser's own digests are not there on a plain HTTP address.
 * @param {string} text
 */
function digest(text) {
  let sum = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193);
  return String(sum);
}
