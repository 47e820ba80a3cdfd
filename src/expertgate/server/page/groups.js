// Likely new classes among the unknown pictures, each with a field for its name.

import { call, form } from "./api.js";
import { bank, ownKind } from "./bank.js";
import { preview, release } from "./cards.js";
import { $, alone, button, fill, make, named, say } from "./dom.js";
import { on } from "./events.js";
import { changed } from "./files.js";
import { fix, isUnknown, save, uploads, where } from "./items.js";
import { nameField } from "./names.js";
import { showOnly } from "./review.js";
import { count, figure, fullName, percent, reason } from "./words.js";

const SHOWN = 6;
/** In all, since there may be many groups, and each picture may be a large photo. */
const MOST_SHOWN = 120;

/** @type {{element: HTMLElement, input: HTMLElement, update: () => void}[]} */
let rows = [];
let drawn = "";

const strangers = () => where((item) => isUnknown(item) && item.files.length);

function draw() {
  $("discover").hidden = !bank.about.learning || !ownKind()?.corrects || !strangers().length;
  const members = where((item) => item.group);
  const now = JSON.stringify(members.map(({ id, group }) => [id, group]));
  if (now !== drawn) {
    drawn = now;
    const groups = [...Map.groupBy(members, (item) => item.group ?? 0)].sort((a, b) => a[0] - b[0]);
    const shown = Math.max(2, Math.min(SHOWN, Math.floor(MOST_SHOWN / groups.length)));
    rows = groups.map(([number, own], at) => row(number, own, shown, () => rows[at + 1]?.input.focus()));
    release($("groups"));
    fill(
      $("groups"),
      rows.map(({ element }) => element),
    );
    say($("discovered"), "");
  }
  for (const { update } of rows) update();
}

/** @type {(number: number, own: Item[], shown: number, next: () => void) => (typeof rows)[0]} */
const row = (number, own, shown, next) => {
  const { near } = own[0];
  const members = () => where((item) => item.group === number);
  const field = nameField({
    about: `Name of group ${number}`,
    near: () => near,
    use: (to) => fix(members(), to),
    next,
  });
  const some = own.filter((_, at) => at % Math.ceil(own.length / shown) === 0).flatMap(({ files }) => files);
  const element = make(
    "li.group",
    make(
      "div",
      make("h3", `Group ${number}`),
      make("p.muted", count(own.length, "picture"), near && [", near ", named(near)]),
      button("button.quiet", "See all", () => showOnly(`group ${number}`), `of group ${number}`),
    ),
    make(
      "div.strip",
      some.map(({ file }) => preview(file, file.name)),
    ),
    field.element,
  );
  const update = () => {
    element.hidden = !["", "unknown", `group ${number}`].includes($("show").value);
    const names = members().flatMap((item) => item.fix ?? []);
    const [most] = [...Map.groupBy(names, fullName).values()].sort((a, b) => b.length - a.length);
    field.show(2 * most?.length > own.length ? most[0] : undefined);
  };
  return { element, input: field.input, update };
};

async function discover() {
  say($("discovered"), "Sending the unknown pictures…");
  const every = uploads(strangers());
  const gone = new Set(await changed(every));
  const files = every.filter((one) => !gone.has(one));
  /** @type {(done: number, total: number) => void} */
  const sent = (done, total) => say($("discovered"), done < total ? `Sending, ${percent(done / total)}` : "Grouping…");
  const found = new Map((await call("POST discover", { body: form(files), sent })).map((one) => [one.input, one]));
  for (const { item, path } of every) {
    Object.assign(item, { group: found.get(path)?.group ?? undefined, near: found.get(path)?.near });
  }
  save(every.map(({ item }) => item));
  const grouped = `${figure(where((item) => item.group).length)} of ${count(files.length, "unknown picture")}`;
  say(
    $("discovered"),
    rows.length
      ? `${grouped} fall into ${count(rows.length, "group")}. Name those to teach. Two may have the same name.`
      : "No group was found. It takes ten or more unknown pictures, of which some are alike.",
  );
  if (rows.length) showOnly("unknown");
  rows[0]?.input.focus();
}

on("bank", draw);
on("items", draw);
on("filter", draw);
$("discover").onclick = alone($("discover"), () => discover().catch((error) => say($("discovered"), reason(error))));
