// A form that submits a job, with its errors and its curl call.

import { startJob } from "../api.js";
import { errorSlot, h, row } from "../dom.js";
import { curlCall, curlPanel } from "./curl.js";

/** `request` gives the body for `path`. `actions(guard)` gives any buttons beside the main one. */
export function requestForm({ path, request, label, sections, actions = () => [] }) {
  const errors = errorSlot();
  const curl = curlPanel(() => curlCall(path, JSON.stringify(request())));
  return h(
    "form",
    {
      class: "stack",
      oninput: curl.refresh,
      onsubmit: errors.guard(() => startJob(path, request())),
    },
    sections,
    h(
      "div",
      { class: "submit card stack" },
      errors.element,
      row(h("button", { class: "primary" }, label), actions(errors.guard)),
    ),
    curl.element,
  );
}
