// The OpenAPI description as a page.

import { call } from "./api.js";
import { $, make, set } from "./dom.js";

const api = await call("GET", "openapi.json");

const prose = (text = "") => text.split("`").map((part, at) => (at % 2 ? make("code", part) : part));
const rows = (entries) => make("dl", entries.flatMap(([term, ...text]) => [make("dt", term), make("dd", ...text)]));

function type(schema = {}) {
  const name = schema.$ref?.split("/").pop();
  if (name) return [set(make("a", name), { href: `#${name}` })];
  if (schema.anyOf) return schema.anyOf.flatMap((one, at) => [at && " or ", ...type(one)]);
  if (schema.items) return ["list of ", ...type(schema.items)];
  if (schema.prefixItems) return [`list of ${schema.prefixItems.length} `, ...type(schema.prefixItems[0])];
  return [(schema.enum ?? [schema.const ?? schema.type]).join(" or ")];
}

const field = (name, schema, text) => [make("code", name), make("span.muted", type(schema)), " ", prose(text)];

function example(method, path, { parameters = [], requestBody, security }) {
  const query = parameters.filter(({ required }) => required).map(({ name }) => `${name}=birds`).join("&");
  const raw = requestBody?.content["application/octet-stream"];
  return [
    "curl",
    method === "delete" && "-X DELETE",
    security && '-H "Authorization: Bearer $EXPERTGATE_TOKEN"',
    requestBody && (raw ? "--data-binary @photo.jpg" : "-F 'file=@1.jpg;filename=robin/1.jpg' -F ..."),
    `'${new URL(`.${path}${query && "?"}${query}`, location.href)}'`,
  ].filter(Boolean).join(" ");
}

function operation(method, path, about) {
  const { description, parameters, requestBody, responses } = about;
  const answers = Object.entries(responses).map(([status, { description, content }]) => [
    make("code", status === "default" ? "other" : status),
    make("span.muted", type(content?.["application/json"]?.schema)),
    ` ${description}`,
  ]);
  return make(
    "section.panel",
    make("h2", make("span.method", method.toUpperCase()), ` ${path}`),
    make("p", prose(description)),
    make("pre", example(method, path, about)),
    requestBody && [make("h3", "Body"), make("p", requestBody.description)],
    parameters && [make("h3", "Query"), rows(parameters.map((one) => field(one.name, one.schema, one.description)))],
    [make("h3", "Answers"), rows(answers)],
  );
}

for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, about] of Object.entries(methods)) $("docs").append(operation(method, path, about));
}
for (const [id, { properties }] of Object.entries(api.components.schemas)) {
  const fields = Object.entries(properties).map(([name, schema]) => field(name, schema, schema.description));
  $("docs").append(set(make("section.panel", make("h2", id), rows(fields)), { id }));
}
