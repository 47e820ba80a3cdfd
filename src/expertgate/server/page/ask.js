// Pictures in, answers out.

import { call, form } from "./api.js";
import { discard, fill, waitingCard } from "./cards.js";
import { $, count, set, make } from "./dom.js";
import { chosen, onChoice, onDrop } from "./files.js";

const MOST_CARDS = 200;
const AT_ONCE = 4; // A browser opens six connections, and the rest of the page needs some.

let kind = null;

export function showAsking(bank, tasks, kinds) {
  kind = bank.kind && kinds[0];
  $("answers").dataset.output = !kind?.captions.length ? "none" : kind.frames > 1 ? "frames" : "picture";
  $("invitation").textContent = !kind ? "Nothing to ask yet" : `Drop ${kind.input}s here`;
  $("hint").textContent = kind?.hint ?? "Teach the bank its first task, then drop pictures here.";
  $("choose").disabled = $("expert").disabled = $("always").disabled = !kind;
  const was = $("expert").value;
  const options = tasks.map(({ name }) => set(make("option", name), { value: name, selected: name === was }));
  $("expert").replaceChildren(set(make("option", "Chosen by the gates"), { value: "" }), ...options);
}

async function ask(files) {
  if (!files.length) return;
  const all = kind?.frames > 1 ? clips(files) : files.map((one) => ({ name: one.path, files: [one] }));
  const waiting = all.slice(0, MOST_CARDS).map((question) => [question, waitingCard(question, kind?.captions[0])]);
  $("answers").prepend(...waiting.map(([, card]) => card));
  [...$("answers").children].slice(MOST_CARDS).forEach(discard);
  $("clear").hidden = false;
  $("summary").textContent = `Asking about ${count(waiting.length, kind?.input ?? "picture")}…`;

  const query = { task: $("expert").value, always: $("always").checked };
  const tally = { answered: 0, unknown: 0, failed: 0 };
  async function work() {
    while (waiting.length) {
      const [{ files }, card] = waiting.shift();
      if (!card.isConnected) continue;
      const body = files.length > 1 ? form(files) : files[0].file;
      const [answer] = [await call("POST", "predict", { query, body }).catch(({ message }) => ({ error: message }))].flat();
      fill(card, answer, kind?.captions[1]);
      tally[answer.error ? "failed" : answer.task === null ? "unknown" : "answered"]++;
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const counts = Object.entries(tally).flatMap(([what, number]) => (number ? `${number} ${what}` : []));
  const left = all.length > MOST_CARDS ? ` These are the first ${MOST_CARDS}. For more, use expertgate predict.` : "";
  if (!$("clear").hidden) $("summary").textContent = counts.length ? `${counts.join(", ")}.${left}` : "";
}

/** Each video is a clip, and so are the frames of each folder. Only the last frames count, so only they are sent. */
function clips(files) {
  const found = new Map();
  for (const one of files) {
    const video = !/\.(jpe?g|jpe|jfif|png|webp|tiff?|bmp|gif|avif|hei[cf]|jp2|p[pgb]m)$/i.test(one.path);
    const key = video ? one.path : one.path.replace(/[^/]*$/, "");
    found.set(key, { name: key || one.path, video, files: [...(found.get(key)?.files ?? []), one].slice(-kind.frames) });
  }
  return [...found.values()];
}

onChoice($("choose"), $("files"), ask);
onDrop(document.documentElement, $("ask").querySelector(".drop"), ask);
document.onpaste = (event) => ask(chosen(event.clipboardData.files));
$("clear").onclick = () => {
  [...$("answers").children].forEach(discard);
  $("summary").textContent = "";
  $("clear").hidden = true;
  $("choose").focus();
};
