// The OpenAPI description as a page.

import { call } from "./api.js";
import { $, fill, make, set } from "./dom.js";
import { trying } from "./trying.js";

const api = await call("GET openapi.json");

const prose = (text = "") => text.split("`").map((part, at) => (at % 2 ? make("code", part) : part));

/** @param {Child[][]} entries */
const rows = (entries) =>
  make(
    "dl",
    entries.map(([term, ...text]) => [make("dt", term), make("dd", text)]),
  );

/** @type {(schema?: Schema) => Child} */
const type = (schema = {}) => {
  const name = schema.$ref?.split("/").pop();
  if (name) return set(make("a", name), { href: `#${name}` });
  if (schema.anyOf) return schema.anyOf.map((one, at) => [at && " or ", type(one)]);
  if (schema.items) return ["list of ", type(schema.items)];
  if (schema.prefixItems) return [`list of ${schema.prefixItems.length} `, type(schema.prefixItems[0])];
  return (schema.enum ?? [schema.const ?? schema.type]).join(" or ");
};

/** @type {(name: string, schema: Schema | undefined, text?: string) => Child[]} */
const field = (name, schema, text) => [make("code", name), make("span.muted", type(schema)), " ", prose(text)];

/** @param {{method: string, path: string, about: Operation}} route */
function section({ method, path, about }) {
  const { description, parameters, requestBody, responses } = about;
  const answers = Object.entries(responses).map(([status, { description, content }]) =>
    field(status === "default" ? "other" : status, content?.["application/json"]?.schema, description),
  );
  const example = about["x-codeSamples"][0].source.replace(/http:\/\/[^/]+\//, () => new URL(".", location.href).href);
  return make(
    "section.panel",
    make("h2", make("span.method", method), ` ${path}`),
    make("p", prose(description)),
    make("pre.example", example),
    trying(method, path, about),
    requestBody && [make("h3", "Body"), make("p", prose(requestBody.description))],
    parameters && [make("h3", "Query"), rows(parameters.map((one) => field(one.name, one.schema, one.description)))],
    [make("h3", "Answers"), rows(answers)],
  );
}

const routes = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, about]) => ({ method: method.toUpperCase(), path, about })),
);
fill($("examples"), prose(api.info["x-examples"]));
$("docs").append(...routes.sort((a, b) => a.about["x-order"] - b.about["x-order"]).map(section));
for (const [id, { properties = {} }] of Object.entries(api.components.schemas)) {
  const fields = Object.entries(properties).map(([name, schema]) => field(name, schema, schema.description));
  $("docs").append(set(make("section.panel", make("h2", id), rows(fields)), { id }));
}
