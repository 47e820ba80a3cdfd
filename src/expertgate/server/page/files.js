// Dropped or chosen files, in natural order and without hidden ones.

import { compare } from "./words.js";

const CLUTTER = /^\.|^(thumbs\.db|desktop\.ini|__macosx)$/i;
const AT_ONCE = 200;
export const NOTHING = new File([], "");

/** @param {FileList | null | undefined} list */
export function chosen(list) {
  return tidy([...(list ?? [])].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
}

/** @type {(button: HTMLElement, input: HTMLInputElement, use: (files: Entry[]) => void) => void} */
export const onChoice = (button, input, use) => {
  button.onclick = () => input.click();
  input.onchange = () => {
    use(chosen(input.files));
    input.value = "";
  };
};

/**
 * `zone` takes the drops, and `lit` shows that it will.
 * @type {(zone: HTMLElement, lit: HTMLElement, use: (files: Entry[]) => void) => void}
 */
export const onDrop = (zone, lit, use) => {
  zone.ondragover = (event) => {
    event.preventDefault();
    event.stopPropagation();
    lit.classList.add("over");
  };
  zone.ondragleave = () => lit.classList.remove("over");
  zone.ondrop = async (event) => {
    event.preventDefault();
    event.stopPropagation();
    lit.classList.remove("over");
    const entries = [...(event.dataTransfer?.items ?? [])].flatMap((item) => item.webkitGetAsEntry() ?? []);
    use(entries.length ? tidy(await walk(entries)) : chosen(event.dataTransfer?.files));
  };
};

/** @type {(entries: FileSystemEntry[]) => Promise<Entry[]>} */
const walk = async (entries) => {
  const found = entries.map(async (entry) => {
    const path = entry.fullPath.slice(1);
    if (entry.isFile) {
      const file = await new Promise((...ends) => /** @type {FileSystemFileEntry} */ (entry).file(...ends));
      return [{ file, path }];
    }
    const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
    /** @type {FileSystemEntry[]} */
    const inside = [];
    // A folder is listed a hundred entries at a time.
    for (let listed = -1; listed < inside.length; ) {
      listed = inside.length;
      inside.push(...(await new Promise((...ends) => reader.readEntries(...ends))));
    }
    return inside.length ? walk(inside) : [{ file: NOTHING, path: `${path}/` }];
  });
  // A broken link must not lose the rest of its folder.
  return (await Promise.allSettled(found)).flatMap((one) => (one.status === "fulfilled" ? one.value : []));
};

/**
 * A hidden file leaves only its folder behind, which may then be empty.
 * @param {Entry[]} files
 */
function tidy(files) {
  const kept = files.map((one) => {
    const parts = one.path.split("/");
    const hidden = parts.findIndex((part, at) => at > 0 && CLUTTER.test(part));
    return hidden < 0 ? one : { file: NOTHING, path: `${parts.slice(0, hidden).join("/")}/` };
  });
  const folders = new Map(kept.filter(isFolder).map((one) => [one.path, one]));
  return [...kept.filter((one) => !isFolder(one)), ...folders.values()].sort((a, b) => compare(a.path, b.path));
}

/** @param {Entry} entry */
export const isFolder = ({ path }) => path.endsWith("/");

/**
 * Those that were deleted or changed since they were chosen. Sending one fails just as a broken link does.
 * @param {Entry[]} files
 */
export async function changed(files) {
  /** @type {Entry[]} */
  const found = [];
  for (let first = 0; first < files.length; first += AT_ONCE) {
    const some = files.slice(first, first + AT_ONCE);
    const reads = await Promise.allSettled(some.map(({ file }) => (file.size ? file.slice(0, 1) : file).arrayBuffer()));
    found.push(...some.filter((_, at) => reads[at].status === "rejected"));
  }
  return found;
}
