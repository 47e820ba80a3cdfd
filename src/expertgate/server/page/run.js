// Starting, following and stopping a run of learning, whichever tab or client began it.

import { call, isAlive, statusOf } from "./api.js";
import { bank, refresh } from "./bank.js";
import { $, say } from "./dom.js";
import { on } from "./events.js";
import { changed } from "./files.js";
import { showOutcome } from "./outcome.js";
import { count, percent, quoted } from "./words.js";

/** @type {Record<string, string>} */
const STAGES = { loading: "loading the encoder, which is downloaded the first time" };

/** @type {{task: string, done: number, total: number, control: AbortController} | null} This tab's own. */
let upload = null;
/** @type {string | undefined} The run that this tab has told to stop. */
let stopped;

const running = () => (bank.run?.state === "running" ? bank.run : null);

/**
 * Null if it was stopped on its way. Throws if it is refused.
 * @type {(route: "POST tasks" | "POST correct", request: {query: Query, body: FormData}, files: Entry[], task: string) => Promise<Learning | null>}
 */
export const start = async (route, request, files, task) => {
  await checkUnchanged(files);
  await refresh();
  checkFree();
  const own = { task, done: 0, total: 0, control: new AbortController() };
  const before = bank.run?.id;
  upload = own;
  draw();
  $("running").focus();
  try {
    /** @type {(done: number, total: number) => void} */
    const sent = (done, total) => {
      Object.assign(own, { done, total });
      draw();
    };
    const run = await call(route, { ...request, sent, signal: own.control.signal });
    await refresh().catch(() => {});
    return run;
  } catch (error) {
    if (statusOf(error) === 0 && !own.control.signal.aborted) {
      await checkUnchanged(files);
      if (!(await isAlive())) throw error;
    }
    await refresh();
    if (own.control.signal.aborted) return null;
    // A browser that is still sending may hear of a refusal only as a broken connection.
    if (statusOf(error) !== 0) throw error;
    if (running()?.task !== task) checkFree();
    const why = bank.run?.id !== before && bank.run?.error;
    throw new Error(why || "the sending was stopped, or the connection broke. Try again.");
  } finally {
    upload = null;
    draw();
  }
};

/** @param {Entry[]} files */
export async function checkUnchanged(files) {
  const [first, ...rest] = await changed(files);
  const others = rest.length ? `, as are ${count(rest.length, "other file")}` : "";
  if (first) throw new Error(`the folder changed: ${first.path} is gone or different${others}. Choose it again.`);
}

function checkFree() {
  const now = upload ?? running();
  if (now) throw new Error(`${now.task ? quoted(now.task) : "a review"} is being learned. Wait for it, or stop it.`);
}

function draw() {
  const now = upload ? { ...upload, stage: "sending" } : running();
  const focused = $("running").contains(document.activeElement);
  $("running").hidden = !now;
  showOutcome(now ? null : bank.run, focused);
  if (!now) return;
  const stopping = upload?.control.signal.aborted || running()?.stopping || (stopped && stopped === running()?.id);
  const { task, stage, done, total } = now;
  const doing = `${STAGES[stage ?? ""] ?? stage}${total ? `, ${percent(done / total)}` : "…"}`;
  say($("stage"), `${task || "A review"}: ${stopping ? "stopping…" : doing}`);
  $("stop").ariaDisabled = stopping ? "true" : null;
  if (total && !stopping) $("progress").value = done / total;
  else $("progress").removeAttribute("value");
}

on("run", draw);
$("stop").onclick = async ({ detail }) => {
  if (detail > 1) return; // The first click was on whatever lay here before.
  const name = upload?.task ?? running()?.task;
  stopped = running()?.id;
  upload?.control.abort();
  draw();
  // The page's own watch reports a server that has gone.
  await call("DELETE learning", { query: { name } }).catch(() => {
    stopped = undefined;
  });
};
