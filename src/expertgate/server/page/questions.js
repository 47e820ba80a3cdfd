// Which of some files are asked about, and which go together.

import { bank } from "./bank.js";

/** @type {(path: string, endings: string[]) => boolean} */
const ends = (path, endings) => endings.some((ending) => path.toLowerCase().endsWith(ending));

/** @param {Entry} entry */
export const isPicture = ({ path }) => ends(path, bank.reading.pictures);

/** @param {string} path */
const stem = (path) => path.toLowerCase().replace(/\.[^./]*$/, "");

/**
 * Texts, tables and sidecars, such as 1.xmp and 1.jpg.json beside 1.jpg. With nothing else, they are asked about.
 * @param {Entry[]} files
 */
export function bystanders(files) {
  const owners = new Set(files.filter(isPicture).flatMap(({ path }) => [path.toLowerCase(), stem(path)]));
  const found = files.filter(
    (one) => !isPicture(one) && (ends(one.path, bank.reading.notes) || owners.has(stem(one.path))),
  );
  return new Set(found.length < files.length ? found : []);
}

/**
 * Where an input is several frames, each video is one, and so are the last frames of each folder.
 * @type {(files: Entry[], frames: number) => {name: string, files: Entry[]}[]}
 */
export const questions = (files, frames) => {
  if (frames === 1) return files.map((one) => ({ name: one.path, files: [one] }));
  const clips = Map.groupBy(files, (one) => (isPicture(one) ? one.path.replace(/[^/]*$/, "") : one.path));
  return [...clips].map(([name, own]) => ({ name: name || own[own.length - 1].path, files: own.slice(-frames) }));
};
