// Requests to the server, which may be slow, silent or gone.

import { sleep } from "./events.js";

const TRIES = 30;
/** Seconds with no byte either way, after which the server is asked whether it is alive. */
const QUIET = 5;
const GONE = "the server does not answer. Is it running?";

export const token = {
  get: () => sessionStorage.getItem("token"),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value),
};

export class Failure extends Error {
  /** @param {number} status @param {{error?: string, on_page?: string, advice?: Advice[]} | null} said */
  constructor(status, said) {
    super(said?.on_page ?? said?.error ?? GONE);
    /** 0 unless it was our server that refused, and not a link or a proxy that failed. */
    this.status = said?.error ? status : 0;
    this.advice = said?.advice ?? [];
  }
}

/** @param {unknown} error */
export const statusOf = (error) => (error instanceof Failure ? error.status : null);

/** @typedef {{query?: Query, body?: FormData, sent?: (done: number, total: number) => void, signal?: AbortSignal}} Options */

/**
 * The JSON of an answer. Throws a `Failure`.
 * @type {<Route extends keyof Routes>(route: Route, options?: Options) => Promise<Routes[Route]>}
 */
export const call = async (route, options = {}) => {
  const [method, path] = route.split(" ");
  for (let tries = 1; ; tries++) {
    const request = await send(method, path, "json", options);
    const { status, response } = request;
    const wait = Number(request.getResponseHeader("Retry-After"));
    if (status >= 200 && status < 300) return response;
    if (status !== 503 || !wait || tries === TRIES) throw new Failure(status, response);
    await sleep(wait);
  }
};

/**
 * Unlike fetch, this reports the progress of an upload. Work may take long, but only a living server is waited for.
 * @type {(method: string, path: string, as: "json" | "text", options: Options) => Promise<XMLHttpRequest>}
 */
export const send = (method, path, as, { query = {}, body, sent, signal }) =>
  new Promise((done) => {
    const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
    const request = new XMLHttpRequest();
    request.open(method, given.length ? `${path}?${new URLSearchParams(given)}` : path);
    request.responseType = as;
    if (token.get()) request.setRequestHeader("Authorization", `Bearer ${token.get()}`);
    let timer = 0;
    let checks = 0;
    const watch = () => {
      clearTimeout(timer);
      timer = setTimeout(async () => {
        const own = timer;
        const alive = await isAlive();
        if (own !== timer) return;
        // Reading is quick, so there it is this one connection that has died.
        if (alive && (method !== "GET" || ++checks < 3)) watch();
        else request.abort();
      }, QUIET * 1000);
    };
    request.onprogress = watch;
    request.upload.onprogress = ({ loaded, total }) => {
      watch();
      sent?.(loaded, total);
    };
    request.onloadend = () => {
      clearTimeout(timer);
      timer = 0;
      done(request);
    };
    signal?.addEventListener("abort", () => request.abort());
    watch();
    request.send(body);
    if (signal?.aborted) request.abort();
  });

export async function isAlive() {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), 2 * QUIET * 1000);
  const answer = await fetch("health", { signal: patience.signal }).catch(() => null);
  clearTimeout(timer);
  return answer?.headers.get("Content-Type") === "application/json";
}

/** @param {Entry[]} files */
export function form(files) {
  const data = new FormData();
  for (const { file, path } of files) data.append("file", file, path);
  return data;
}
