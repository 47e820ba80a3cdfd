// Questions and their answers in the browser's own database, so that a reload loses neither.

/** @type {Promise<IDBDatabase> | undefined} */
let opened;
/** @type {Promise<unknown>} */
let copying = Promise.resolve();
let clearings = 0;

/** @type {<Result>(request: IDBRequest<Result>) => Promise<Result>} */
const result = (request) =>
  new Promise((done, fail) => {
    request.onsuccess = () => done(request.result);
    request.onerror = () => fail(request.error);
  });

/**
 * Whether it was written. The database may be full, or forbidden.
 * @type {(name: "items" | "files", act: (store: IDBObjectStore) => void) => Promise<boolean>}
 */
const write = async (name, act) => {
  const database = await opened?.catch(() => null);
  if (!database) return false;
  return new Promise((done) => {
    const transaction = database.transaction(name, "readwrite");
    transaction.oncomplete = () => done(true);
    transaction.onabort = () => done(false);
    act(transaction.objectStore(name));
  }).catch(() => false);
};

/** @type {(bank: string) => Promise<Item[]>} */
export const load = async (bank) => {
  try {
    const request = indexedDB.open(`expertgate ${bank}`);
    request.onupgradeneeded = () => {
      for (const name of ["items", "files"]) request.result.createObjectStore(name, { keyPath: "id" });
    };
    opened = result(request);
    const transaction = (await opened).transaction(["items", "files"]);
    const all = ["items", "files"].map((name) => result(transaction.objectStore(name).getAll()));
    const [items, kept] = await Promise.all(all);
    const files = new Map(kept.map((one) => [one.id, one.files]));
    return items.map((item) => ({ ...item, files: files.get(item.id) ?? [] }));
  } catch {
    return [];
  }
};

/** @param {Item[]} items */
export const keep = (items) =>
  write("items", (store) => {
    for (const item of items) store.put({ ...item, files: [] });
  });

/**
 * The browser copies each file, so one call's go at a time. Gives whether they were kept.
 * @param {Item[]} items
 */
export function keepFiles(items) {
  const since = clearings;
  const kept = copying.then(() =>
    write("files", (store) => {
      for (const { id, files } of since === clearings ? items : []) store.put({ id, files });
    }),
  );
  copying = kept;
  return kept;
}

export function discard() {
  clearings++;
  return Promise.all([write("items", (store) => store.clear()), write("files", (store) => store.clear())]);
}
