// One answer, drawn.

import { bank, ownKind } from "./bank.js";
import { fill, make, named, set } from "./dom.js";
import { fix, isGuess, isUnknown } from "./items.js";
import { nameField } from "./names.js";
import { isPicture } from "./questions.js";
import { percent } from "./words.js";

const GATES = 3;
const LEAST_GATE = 0.005;

/** @typedef {{item: Item, element: HTMLElement, input?: HTMLElement, update: () => void}} Card */

/** @type {(item: Item, next: () => void) => Card} */
export const card = (item, next) => {
  const kind = ownKind();
  const [pictures, verdict] = [make("div.pictures"), make("div.verdict")];
  const field = kind?.corrects
    ? nameField({
        about: `Right answer for ${item.name}`,
        near: () => item.answer?.task,
        use: (name) => {
          fix([item], name);
          update();
        },
        next,
      })
    : undefined;
  const file = set(make("p.file", make("bdi", item.name)), { title: item.name });
  const element = make("li.card", pictures, make("div.text", verdict, file, field?.element));
  /** @type {Answer | undefined} */
  let drawn;

  function update() {
    field?.show(item.fix);
    element.classList.toggle("fixed", Boolean(item.fix));
    if (!item.answer || item.answer === drawn) return;
    if (!drawn || item.outputs?.length || pictures.children[1]) {
      release(pictures);
      fill(pictures, figures(item, kind));
    }
    drawn = item.answer;
    element.classList.toggle("unknown", isUnknown(item));
    element.classList.toggle("guess", isGuess(item));
    fill(verdict, words(drawn, isGuess(item)));
  }
  return { item, element, input: field?.input, update };
};

/** @param {Element} element */
export function release(element) {
  for (const shown of element.querySelectorAll("img, video")) URL.revokeObjectURL(shown.getAttribute("src") ?? "");
}

/** @type {(answer: Answer, guess: boolean) => Child} */
const words = (answer, guess) => {
  const { task, label, action, confidence, input: _, tasks, novelty, ...extra } = answer;
  const ranked = Object.entries(tasks).sort((a, b) => b[1] - a[1]);
  // The gates only rank the tasks against each other, so their shares say nothing of a stranger.
  if (task === null) return [make("h3", "unknown"), make("p.muted", "Nearest: ", named(ranked[0][0])), far(novelty)];
  const own = label ?? (action == null ? null : `action ${action}`);
  return [
    make("h3", named(own ?? task), " ", make("small", guess ? "a guess" : percent(confidence))),
    own !== null && make("p.chosen", named(task)),
    Object.entries(extra).map(([name, value]) => value !== null && make("p", `${name}: ${brief(value)}`)),
    guess ? far(novelty) : [make("p.muted", `Novelty ${percent(novelty)}`), gates(task, ranked)],
  ];
};

/** @param {number} novelty */
function far(novelty) {
  const share = (Math.min(999, Math.floor(1000 * novelty)) / 10).toFixed(1);
  const title = "The share of the task's own pictures that look more familiar than this one";
  return set(make("p.muted", `Novelty ${share}%, over the limit of ${percent(bank.reading.accept)}`), { title });
}

/** @param {unknown} value */
function brief(value) {
  if (typeof value === "number") return String(Number(value.toPrecision(3)));
  return Array.isArray(value) ? String(value.length) : typeof value === "string" ? value : JSON.stringify(value);
}

/**
 * Shown only where they tell something: when another task than the one that answered has a share.
 * @type {(task: string, ranked: [string, number][]) => Child}
 */
const gates = (task, ranked) => {
  const some = ranked.filter(([, share]) => share >= LEAST_GATE).slice(0, GATES);
  const rows = some.map(([name, share]) =>
    make(
      name === task ? "li.best" : "li",
      set(make("bdi", name), { title: name }),
      set(make("progress"), { value: share, ariaHidden: "true" }),
      make("span", percent(share)),
    ),
  );
  return some.some(([name]) => name !== task) && set(make("ul.gates", rows), { ariaLabel: "Each gate's probability" });
};

/** @type {(item: Item, kind: Kind | undefined) => Child} */
const figures = ({ name, files, outputs = [] }, kind) => {
  const given = files.map((one) => preview(one.file, one.file.name, Number(kind?.frames) > 1 && !isPicture(one)));
  const stem = name.replace(/\/$/, "").replace(/^.*\/|\.[^.]*$/g, "");
  const links = outputs.map((output, at) => {
    const which = outputs[1] ? `output ${at + 1}` : "output";
    const shown = preview(output, `Save ${which}`);
    return set(make("a", shown), { href: shown.src, download: `${stem} ${which}.png`, title: "Save" });
  });
  const [before, after] = links.length ? (kind?.captions ?? []) : [];
  return [figure(given.length ? given : blank(), before), links.length && figure(links, after)];
};

/** @type {(pictures: Child, caption?: string) => Child} */
const figure = (pictures, caption) => make("figure", make("div", pictures), caption && make("figcaption", caption));

const blank = () => make("span.blank", "No preview");

/** @type {(file: Blob, alt: string, video?: boolean) => HTMLImageElement | HTMLVideoElement} */
export const preview = (file, alt, video) => {
  const src = URL.createObjectURL(file);
  const shown = video
    ? set(make("video"), { controls: true, muted: true, ariaLabel: alt })
    : set(make("img"), { alt, decoding: "async" });
  // The server reads formats that browsers do not, such as TIFF and HEIC.
  shown.onerror = () => {
    URL.revokeObjectURL(src);
    shown.replaceWith(blank());
  };
  return set(shown, { src });
};
