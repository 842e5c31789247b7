// A form that submits a job, with its errors and its curl call.

import { startJob } from "../api.js";
import { button, errorSlot, h, row } from "../dom.js";
import { curlPanel } from "./curl.js";

/**
 * `request` gives the body for `path`, and is asked once `settled` has resolved.
 * `actions` are further buttons, as pairs of a label and what to do with the request.
 */
export function requestForm({ path, request, label, sections, settled, actions = [] }) {
  const errors = errorSlot();
  const curl = curlPanel(path, () => JSON.stringify(request()));
  const withRequest = (use) =>
    errors.guard(async () => {
      await settled?.();
      await use(request());
    });
  return h(
    "form",
    { class: "stack", oninput: curl.refresh, onsubmit: withRequest((body) => startJob(path, body)) },
    sections,
    h(
      "div",
      { class: "submit card stack" },
      errors.element,
      row(h("button", { class: "primary" }, label), actions.map(([text, use]) => button(text, withRequest(use)))),
    ),
    curl.element,
  );
}
