// A question that must be answered first.

import { $, fill } from "./dom.js";

/**
 * Null for no. Otherwise the text that was typed, if `name` gives some to start from.
 * @type {(question: {title: string, text?: Child, yes: string, danger?: boolean, name?: string}) => Promise<string | null>}
 */
export const confirm = ({ title, text, yes, danger, name }) => {
  $("confirm-title").textContent = title;
  fill($("confirm-text"), text);
  Object.assign($("agree"), { textContent: yes, className: danger ? "danger" : "primary" });
  $("reply-row").hidden = $("reply").disabled = name === undefined;
  $("reply").value = name ?? "";
  $("confirm").showModal();
  if (name === undefined) $("refuse").focus();
  else $("reply").select();
  return new Promise((done) => {
    /** @param {string | null} reply */
    const end = (reply) => {
      $("confirm").close();
      done(reply);
    };
    $("refuse").onclick = $("confirm").oncancel = () => end(null);
    $("question").onsubmit = (event) => {
      event.preventDefault();
      end($("reply").value.trim().normalize());
    };
  });
};
