// The answers, filtered and in order, a page at a time: thousands of photos at once would stall the browser.

import { ownKind } from "./bank.js";
import { card, release } from "./cards.js";
import { $, make, offer, option, say, set } from "./dom.js";
import { on, tell } from "./events.js";
import { isGuess, isUnknown, items, where } from "./items.js";
import { compare, figure, fullName } from "./words.js";

const PAGE = 48;
/** Milliseconds between redraws: soon for a few answers, and seldom while a full page is being outdone by new ones. */
const [SOON, SELDOM] = [200, 1000];

/** @type {Map<Item, import("./cards.js").Card>} */
let cards = new Map();
let page = 0;
let due = false;
let offered = "";

/**
 * The filters that let it through, each as its section, its key and its name.
 * @param {Item} item
 */
function filtersOf(item) {
  const { task = null, label = null } = item.answer ?? {};
  return [
    isUnknown(item) && ["", "unknown", "Unknown"],
    isGuess(item) && ["", "guess", "Guesses"],
    item.fix && ["", "fixed", "Fixed"],
    item.group && ["Groups", `group ${item.group}`, `Group ${item.group}`],
    task !== null && ["Tasks", `task ${task}`, task],
    task !== null && label !== null && ["Labels", JSON.stringify([task, label]), fullName({ task, label })],
  ].filter((one) => Array.isArray(one));
}

/** @param {Item[]} answered */
function offerFilters(answered) {
  const filters = [...Map.groupBy(answered.flatMap(filtersOf), ([, key]) => key).values()]
    .map((same) => ({ section: same[0][0], key: same[0][1], text: `${same[0][2]} (${figure(same.length)})` }))
    .sort((a, b) => compare(a.text, b.text));
  const now = JSON.stringify([answered.length, filters]);
  if (now === offered) return;
  offered = now;
  const sections = ["", "Groups", "Tasks", "Labels"].map((label) => {
    const own = filters.filter(({ section }) => section === label).map(({ key, text }) => option(text, key));
    return label ? own.length && set(make("optgroup", own), { label }) : own;
  });
  offer($("show"), [option(`All (${figure(answered.length)})`, ""), sections]);
}

/** @type {(a: Item, b: Item) => number} */
const byName = (a, b) => compare(a.name, b.name);

/** @param {Item} item */
const certainty = (item) => (isGuess(item) ? 0 : (item.answer?.confidence ?? 0));

/** @type {(a: Item, b: Item) => number} */
const byDoubt = (a, b) =>
  certainty(a) - certainty(b) || (b.answer?.novelty ?? 0) - (a.answer?.novelty ?? 0) || byName(a, b);

/** No card moves under the keyboard's focus, unless a change is `asked` for. */
function draw(asked = false) {
  const answered = where((item) => item.answer);
  $("review").hidden = !answered.length;
  // Its open list would close.
  if (asked || !$("show").matches(":focus") || !where((item) => item.waiting).length) offerFilters(answered);
  const key = $("show").value;
  tell("filter");
  const all = answered.filter((item) => !key || filtersOf(item).some((filter) => filter[1] === key));
  all.sort($("order").value === "name" ? byName : byDoubt);
  page = Math.max(0, Math.min(page, Math.ceil(all.length / PAGE) - 1));
  const held = !asked && $("answers").contains(document.activeElement);
  const first = page * PAGE;
  place(held ? [...cards.keys()].filter((one) => one.answer && items.has(one.id)) : all.slice(first, first + PAGE));
  const outputs = answered.some((item) => item.outputs?.length);
  $("answers").dataset.output = !outputs ? "none" : Number(ownKind()?.frames) > 1 ? "frames" : "picture";
  $("pages").hidden = all.length <= PAGE;
  say($("page"), `${figure(first + 1)} to ${figure(Math.min(first + PAGE, all.length))} of ${figure(all.length)}`);
  $("earlier").disabled = !page;
  $("later").disabled = first + PAGE >= all.length;
}

/** @param {Item[]} wanted */
function place(wanted) {
  const earlier = cards;
  cards = new Map(wanted.map((item) => [item, earlier.get(item) ?? card(item, () => advance(item))]));
  for (const [item, { element }] of earlier) {
    if (cards.has(item)) continue;
    release(element);
    element.remove();
  }
  for (const [at, { element, update }] of [...cards.values()].entries()) {
    const there = $("answers").children[at] ?? null;
    if (there !== element) $("answers").insertBefore(element, there);
    update();
  }
}

/** @param {Item} item */
function advance(item) {
  const all = [...cards.values()];
  const next = all[all.findIndex((one) => one.item === item) + 1];
  if (next) next.input?.focus();
  else if (!$("later").disabled) turn(page + 1);
}

/** @param {number} to */
function turn(to) {
  page = to;
  draw(true);
  ([...cards.values()][0]?.input ?? $("answers")).focus({ preventScroll: true });
  $("answers").scrollIntoView();
}

/** @param {string} key */
export function showOnly(key) {
  draw(true);
  $("show").value = key;
  turn(0);
  $("groups").scrollIntoView();
}

on("items", () => {
  if (due) return;
  due = true;
  setTimeout(
    () => {
      due = false;
      draw();
    },
    cards.size === PAGE && where((item) => item.waiting).length ? SELDOM : SOON,
  );
});
on("bank", draw);
$("show").onchange = $("order").onchange = () => {
  page = 0;
  draw(true);
};
$("show").onblur = () => draw();
$("earlier").onclick = () => turn(page - 1);
$("later").onclick = () => turn(page + 1);
