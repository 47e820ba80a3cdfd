// One answer, drawn.

import { make, percent, set } from "./dom.js";

const GATES = 4;

export function waitingCard({ name, files, video }, caption) {
  const given = files.map(({ file }) => preview(URL.createObjectURL(file), file.name, video));
  return make(
    "li.card.waiting",
    make("div.pictures", figure(given, caption)),
    make("div.text", make("h3.muted", "Asking…"), set(make("p.file", name), { title: name })),
  );
}

export function fill(card, answer, caption) {
  const { task, label, action, output, confidence, error, input, tasks, novelty, top, ...extra } = answer;
  const [heading, ...rest] = error
    ? [make("h3.error", "No answer"), make("p", error)]
    : task === null
      ? [make("h3", "unknown"), make("p.muted", "No task is near enough"), gates(answer)]
      : [
          make("h3", make("bdi", label ?? (action == null ? task : `action ${action}`)), make("small", percent(confidence))),
          (label ?? action ?? null) !== null && make("p.chosen", task),
          ...Object.entries(extra).map(([name, value]) => make("p", `${name}: ${JSON.stringify(value)}`)),
          make("p.muted", `Novelty ${percent(novelty)}`),
          gates(answer),
        ];
  card.querySelector("h3").replaceWith(heading, ...rest.filter(Boolean));
  card.classList.replace("waiting", error ? "failed" : task === null ? "unknown" : "answered");
  if (!output) return;
  const stem = card.querySelector(".file").textContent.replace(/^.*\/|\.[^.]*$/g, "");
  const several = Array.isArray(output);
  const links = [output].flat().map((url, at) =>
    set(make("a", preview(url, several ? `Save forecast frame ${at + 1}` : "Save the restored picture")), {
      href: url,
      download: `${stem}-${several ? `next-${at + 1}` : "restored"}.png`,
      title: "Save",
    }),
  );
  card.querySelector(".pictures").append(figure(links, caption));
}

export function discard(card) {
  for (const shown of card.querySelectorAll("[src^='blob:']")) URL.revokeObjectURL(shown.src);
  card.remove();
}

function figure(pictures, caption) {
  return make("figure", make("div", pictures), caption && make("figcaption", caption));
}

function preview(src, alt, video) {
  const shown = video ? set(make("video"), { controls: true, muted: true, ariaLabel: alt }) : set(make("img"), { alt });
  // The server reads formats that browsers do not, such as TIFF and HEIC.
  shown.onerror = () => {
    URL.revokeObjectURL(src);
    shown.replaceWith(make("span.blank", "No preview"));
  };
  return set(shown, { src });
}

function gates({ task, tasks }) {
  const rows = Object.entries(tasks)
    .sort((a, b) => b[1] - a[1])
    .map(([name, share]) =>
      make(
        name === task ? "li.best" : "li",
        set(make("bdi", name), { title: name }),
        set(make("progress"), { value: share, ariaHidden: true }),
        make("span", percent(share)),
      ),
    );
  const list = (some) => set(make("ul.gates", some), { ariaLabel: "Each gate's probability" });
  const more = rows.slice(GATES);
  return make("div", list(rows.slice(0, GATES)), more.length && make("details", make("summary", `${more.length} more`), list(more)));
}
