// Teaching all the fixes in one step, after a preview.

import { call, form } from "./api.js";
import { askAgain } from "./ask.js";
import { bank, ownKind } from "./bank.js";
import { confirm } from "./dialog.js";
import { $, alone, make, named, say } from "./dom.js";
import { on } from "./events.js";
import { save, uploads, where } from "./items.js";
import { start } from "./run.js";
import { count, fullName, quoted, reason } from "./words.js";

const fixes = () => where((item) => item.fix && item.files.length);

function draw() {
  // Only its answer shows that the bank has learned a fix, whichever tab taught it.
  const stale = fixes().filter((item) => item.answer && !item.waiting && item.version !== bank.version);
  if (stale.length && ownKind() && bank.run?.state !== "running") return askAgain(stale, {});
  const { length } = fixes();
  $("correct").hidden = !bank.about.learning || !length;
  say($("correct"), `Teach ${count(length, "fix", "fixes")}`);
}

/** @param {Taught} taught */
function line(taught) {
  const { pictures, nearly } = taught;
  return make(
    "li",
    make("b", named(fullName(taught))),
    `: ${count(pictures, "picture")}${taught.new ? `, a new ${taught.new}` : ""}`,
    nearly && make("p.warning", `Is ${quoted(nearly)} meant?`),
  );
}

async function correct() {
  say($("notice"), "");
  const files = uploads(fixes());
  const rows = JSON.stringify(files.map(({ path, item }) => ({ input: path, ...item.fix })));
  const [brief, body] = [form([]), form(files)];
  for (const one of [brief, body]) one.append("corrections", rows);
  const plan = await call("POST correct/preview", { body: brief });
  const text = [make("ul.lines", plan.map(line)), make("p.muted", "It can be undone.")];
  const title = `Teach ${count(files.length, "fix", "fixes")}?`;
  if ((await confirm({ title, text, yes: "Teach them" })) === null) return;
  await start("POST correct", { query: { new: true }, body }, files, plan[0].task);
  const earlier = where((item) => item.taught && !files.some((one) => one.item === item));
  for (const item of earlier) item.taught = undefined;
  save(earlier);
}

on("run", draw);
on("items", draw);
on("undone", () => {
  const taught = where((item) => item.taught);
  for (const item of taught) Object.assign(item, { fix: item.taught, taught: undefined });
  save(taught);
});
$("correct").onclick = alone($("correct"), () => correct().catch((error) => say($("notice"), reason(error))));
