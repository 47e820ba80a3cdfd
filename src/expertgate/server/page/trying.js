// A form that sends one route's request, and shows the answer.

import { form, send, token } from "./api.js";
import { confirm } from "./dialog.js";
import { alone, make, option, set } from "./dom.js";
import { chosen } from "./files.js";

const MOST_SHOWN = 20_000;
const HARMLESS = /^\/(predict|discover)$|\/preview$/;

/** @type {(text: string, control: HTMLElement) => HTMLElement} */
const labelled = (text, control) => make("label", text, control);

/** @type {(method: string, path: string, operation: Operation) => HTMLElement} */
export const trying = (method, path, { parameters = [], requestBody, security }) => {
  const options = parameters.map(({ name, required, schema }) =>
    schema.type === "boolean"
      ? set(make("select", option("false", ""), option("true", "true")), { name })
      : set(make("input"), { name, required, autocomplete: "off" }),
  );
  const fields = Object.keys(requestBody?.content?.["multipart/form-data"].schema.properties ?? {});
  const texts = fields.filter((name) => name !== "file").map((name) => set(make("input"), { name, required: true }));
  const files = set(make("input"), { type: "file", multiple: true });
  const folder = set(make("input"), { type: "file", webkitdirectory: true });
  const secret = set(make("input"), { type: "password", autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const [submit, answer] = [make("button.primary", "Send"), set(make("pre"), { role: "status" })];

  const run = alone(submit, async () => {
    const text = "This request changes the bank itself, or what it is learning.";
    const question = { title: `Send ${method} ${path}?`, text, yes: "Send it", danger: true };
    if (method !== "GET" && !HARMLESS.test(path) && (await confirm(question)) === null) return;
    if (secret.value) token.set(secret.value.trim());
    const body = requestBody && form([...chosen(files.files), ...chosen(folder.files)]);
    for (const { name, value } of texts) body?.append(name, value);
    answer.textContent = "Waiting…";
    const query = Object.fromEntries(options.map(({ name, value }) => [name, value]));
    const { status, responseText: said } = await send(method, path.slice(1), "text", { query, body });
    answer.textContent = status ? `${status}\n${shortened(said)}` : "The server does not answer.";
  });
  const made = make(
    "form.trial",
    [...options, ...texts].map((control) => labelled(control.name, control)),
    requestBody && [labelled("Files", files), labelled("Or a folder", folder)],
    Boolean(security) && labelled("Token, if this tab has none", secret),
    submit,
    answer,
  );
  made.onsubmit = (event) => {
    event.preventDefault();
    run();
  };
  return make("details", make("summary", "Try it"), made);
};

/** @param {string} text */
function shortened(text) {
  const whole = /^[[{]/.test(text) ? JSON.stringify(JSON.parse(text), null, 2) : text;
  return whole.length > MOST_SHOWN ? `${whole.slice(0, MOST_SHOWN)}…` : whole;
}
