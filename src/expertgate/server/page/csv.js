// The answers as the sheet that `predict --csv` writes and `correct` reads, with the fixes in it.

import { bank, ownKind } from "./bank.js";
import { $, make, set } from "./dom.js";
import { where } from "./items.js";
import { compare } from "./words.js";

// Where the list separator is not a comma, a spreadsheet ignores our quotes and starts a cell after any separator.
const FORMULA = /(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r\n])/g;
// Text that a spreadsheet would turn into another number, or into a date.
const MISREAD = /^(0\d+|\d{12,}|\d+[eE][+-]?\d+|\d+\.\d*0|\d{1,2}([-/:]\d{1,2}){1,2})$/;
/** Excel takes a file for UTF-8 only if it starts with this. */
const MARK = "\ufeff";

/**
 * An apostrophe keeps text from being run as a formula or read as something else.
 * @param {unknown} value
 */
function cell(value) {
  if (typeof value === "number") return Number.isInteger(value) ? String(value) : value.toFixed(4);
  const plain = typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
  const text = MISREAD.test(plain) ? `'${plain}` : plain.replace(FORMULA, "'");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

$("save").onclick = () => {
  const all = where((item) => !item.waiting).sort((a, b) => compare(a.name, b.name));
  const field = ownKind()?.field ?? "output";
  const usual = ["input", "task", ...(field === "output" ? [] : [field]), "confidence", "error", "novelty"];
  const others = all.flatMap(({ answer = {} }) => Object.entries(answer).filter(([, value]) => value !== null));
  const columns = [...new Set([...usual, ...others.map(([name]) => name)])].filter((name) => name !== "tasks");
  const rows = all.map(({ name, answer, fix, error }) => {
    /** @type {Record<string, unknown>} */
    const row = { ...answer, ...(fix && { ...fix, confidence: null }), input: name, error };
    return columns.map((column) => row[column]);
  });
  const lines = [columns, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob([MARK, ...lines], { type: "text/csv" }));
  set(make("a"), { href, download: `${bank.about.name}-answers.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
};
