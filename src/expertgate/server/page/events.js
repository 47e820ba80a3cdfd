// How the parts of the page hear of each other's changes.

/** @typedef {"bank" | "run" | "items" | "filter" | "undone"} Topic */

const bus = new EventTarget();

/** @type {(topic: Topic, listener: () => void) => void} */
export const on = (topic, listener) => bus.addEventListener(topic, () => listener());

/** @param {Topic} topic */
export const tell = (topic) => bus.dispatchEvent(new Event(topic));

/** @param {number} seconds */
export const sleep = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));
