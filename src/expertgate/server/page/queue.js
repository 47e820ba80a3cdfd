// Sends whatever is waiting for an answer, and goes on by itself once a lost server is back.

import { call, form, isAlive, statusOf } from "./api.js";
import { bank, ownKind } from "./bank.js";
import { on, sleep } from "./events.js";
import { changed } from "./files.js";
import { gives, items, save } from "./items.js";

const WORKERS = 2; // A browser opens six connections, and the rest of the page needs some.
const MOST_FILES = 16;
const MOST_BYTES = 4e6;
/** For a request that breaks although the server is there. */
const TRIES = 3;
const PAUSE = 2;

/** @type {Set<Item>} */
const sent = new Set();
let working = 0;

on("items", () => {
  while (working < WORKERS) {
    const batch = take();
    if (!batch.length) return;
    working++;
    answer(batch).finally(() => {
      working--;
      for (const item of batch) sent.delete(item);
      save(batch);
    });
  }
});

/** Pictures that were asked about in the same way share a request. Clips, and answers with pictures, go alone. */
function take() {
  const kind = ownKind();
  const most = kind && kind.frames === 1 && !kind.captions.length ? MOST_FILES : 1;
  /** @type {Item[]} */
  const batch = [];
  let bytes = 0;
  for (const item of items.values()) {
    if (!item.waiting || sent.has(item)) continue;
    if (batch.length && JSON.stringify(item.query) !== JSON.stringify(batch[0].query)) continue;
    bytes += item.files[0]?.file.size ?? 0;
    if (batch.length === most || (batch.length && bytes > MOST_BYTES)) break;
    batch.push(item);
    sent.add(item);
  }
  return batch;
}

/** @param {Item[]} batch */
async function answer(batch) {
  for (let tries = 1; ; ) {
    const gone = new Set(await changed(batch.flatMap((item) => item.files)));
    for (const item of batch) {
      if (!item.files.length) fail(item, "the browser did not keep this file. Choose it again.");
      else if (item.files.some((one) => gone.has(one))) fail(item, "the file changed or is gone. Choose it again.");
    }
    const asked = batch.filter((item) => item.waiting && items.get(item.id) === item);
    if (!asked.length) return;
    const { version } = bank;
    try {
      const files = asked.flatMap((item) => item.files);
      const answers = await call("POST predict", { query: asked[0].query, body: form(files) });
      for (const [at, item] of asked.entries()) settle(item, answers[at], version);
      return;
    } catch (error) {
      const status = statusOf(error);
      const again = status === 401 || (status === 0 && (!(await isAlive()) || tries++ < TRIES));
      const cause = status === 0 ? "the connection broke while it was sent." : /** @type {Error} */ (error).message;
      if (again) await sleep(PAUSE);
      else for (const item of asked) fail(item, cause);
    }
  }
}

/** @type {(item: Item, error: string) => void} */
const fail = (item, error) => {
  Object.assign(item, { waiting: false, error, answer: undefined, outputs: undefined });
};

/** @type {(item: Item, answer: Answer, version: string) => void} */
const settle = (item, { output, ...answer }, version) => {
  if (answer.error) return fail(item, answer.error);
  // The browser can put a blob on disk, where text would stay in memory.
  const outputs = [output ?? []].flat().map((url) => {
    return new Blob([Uint8Array.fromBase64(url.slice(url.indexOf(",") + 1))], { type: "image/png" });
  });
  Object.assign(item, { waiting: false, error: undefined, answer, outputs, version });
  if (answer.task !== null) item.group = undefined;
  if (item.fix && gives(item, item.fix)) Object.assign(item, { taught: item.fix, fix: undefined });
};
