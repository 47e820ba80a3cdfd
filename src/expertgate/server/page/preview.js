// What the server would make of a folder, asked before the folder is sent.

import { call, form } from "./api.js";
import { make, named } from "./dom.js";
import { NOTHING } from "./files.js";
import { checkUnchanged } from "./run.js";
import { count, figure } from "./words.js";

const MOST_CLASSES = 50;

/**
 * Only names are sent, and then the few files that the server asks for, such as a table of labels.
 * @type {(files: Entry[], query: Query, signal: AbortSignal) => Promise<Child>}
 */
export const preview = async (files, query, signal) => {
  /** @type {Set<string>} */
  const whole = new Set();
  for (;;) {
    await checkUnchanged(files.filter(({ path }) => whole.has(path)));
    const sent = files.map(({ file, path }) => ({ path, file: whole.has(path) ? filled(file) : NOTHING }));
    const { summary, notes, wanted } = await call("POST tasks/preview", { query, body: form(sent), signal });
    if (summary) return described(summary, notes, Boolean(query.add));
    if (wanted.every((path) => whole.has(path))) throw new Error(`${wanted[0]} cannot be sent. Rename it.`);
    for (const path of wanted) whole.add(path);
  }
};

/**
 * The server would take a file that really is empty for one that was held back.
 * @param {File} file
 */
const filled = (file) => (file.size ? file : new File(["\n"], file.name));

/** @type {(summary: Summary, notes: string[], adding: boolean) => Child} */
const described = (summary, notes, adding) => {
  const { examples, unit, labels, split, validation, groups, subfolders, left_out } = summary;
  const classes = Object.entries(summary.classes);
  const chips = classes.slice(0, MOST_CLASSES).map(([name, number]) => make("li", named(name), ` ${figure(number)}`));
  const more = classes.length - chips.length;
  const lines = [
    labels && `Labels: ${labels}`,
    split && `Split: ${split}`,
    validation && `Validation: ${count(validation.examples, unit)}`,
    groups && `Groups: ${figure(groups)} named`,
    subfolders && `Groups: ${count(subfolders, "sub-folder")}`,
    ...left_out.map((one) => `Left out: ${figure(one.count)} (${one.reason}), such as ${one.first}`),
  ];
  const warnings = [...(classes.length === 1 && !adding ? ["there is only one class."] : []), ...notes];
  const inClasses = classes.length && ` in ${count(classes.length, "class", "classes")}`;
  return [
    make("p", make("b", `It will learn ${count(examples, unit)}`, inClasses, ".")),
    chips.length && make("ul.chips", chips, more && make("li", `and ${figure(more)} more`)),
    lines.map((line) => line && make("p.muted", line)),
    warnings.map((note) => make("p.warning", `Note: ${note}`)),
  ];
};
