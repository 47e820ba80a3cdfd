import { sleep } from "./dom.js";

const TRIES = 30;

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
};

/** The JSON of an answer. A failure throws the server's own words, with its `status`. */
export async function call(method, path, { query = {}, ...options } = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const url = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  for (let tries = 1; ; tries++) {
    const { status, response, wait } = await send(method, url, options);
    if (status >= 200 && status < 300) return response;
    if (status === 503 && wait && tries < TRIES) await sleep(wait);
    else throw Object.assign(new Error(response?.error ?? "the server does not answer. Is it running?"), { status });
  }
}

// Unlike fetch, this reports the progress of an upload.
function send(method, url, { body, sent, signal }) {
  return new Promise((done) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    if (token.get()) request.setRequestHeader("Authorization", `Bearer ${token.get()}`);
    if (sent) request.upload.onprogress = (event) => sent(event.loaded, event.total);
    signal?.addEventListener("abort", () => request.abort());
    request.onloadend = () =>
      done({ status: request.status, response: request.response, wait: +request.getResponseHeader("Retry-After") });
    request.send(body);
  });
}

export function form(files) {
  const data = new FormData();
  for (const { file, path } of files) data.append("file", file, path);
  return data;
}
