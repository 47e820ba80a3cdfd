// Dropped or chosen files, each as { file, path }, in natural order and without hidden ones.

const { compare } = new Intl.Collator("en", { numeric: true });
const CLUTTER = /^\.|^(thumbs\.db|desktop\.ini|__macosx)$/i;

export function chosen(list) {
  return tidy([...list].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
}

export function onChoice(button, input, use) {
  button.onclick = () => input.click();
  input.onchange = () => {
    use(chosen(input.files));
    input.value = "";
  };
}

/** `zone` takes the drops, and `lit` shows that it will. */
export function onDrop(zone, lit, use) {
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
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    use(entries.length ? tidy(await walk(entries)) : chosen(event.dataTransfer.files));
  };
}

async function walk(entries) {
  const found = entries.map(async (entry) => {
    if (entry.isFile) return { file: await new Promise((...ends) => entry.file(...ends)), path: entry.fullPath.slice(1) };
    const [reader, inside] = [entry.createReader(), []];
    // A folder is listed a hundred entries at a time.
    for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) inside.push(...some);
    return walk(inside);
  });
  // A broken link must not lose the rest of its folder.
  return (await Promise.allSettled(found)).flatMap(({ value }) => value ?? []);
}

function tidy(files) {
  const hidden = ({ path }) => path.split("/").slice(1).some((part) => CLUTTER.test(part));
  return files.filter((one) => !hidden(one)).sort((a, b) => compare(a.path, b.path));
}
