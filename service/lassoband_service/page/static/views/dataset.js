// An uploaded table: how it was read, and the form that asks for intervals.

import { call, json, upload } from "../api.js";
import { button, card, errorSlot, fill, h, muted, row } from "../dom.js";
import { moment } from "../format.js";
import { forget, move } from "../kept.js";
import { describe, lastUpload, nameOf, readOptions } from "../parts/files.js";
import { intervalsForm } from "./intervals_form.js";

const BEFORE_DELETING =
  "Delete this table from the service? Its jobs still finish and keep their results, " +
  "but a new fit or a coverage check will need the file again.";

/** With `from`, the form starts from that job's settings. */
export async function datasetView({ id, from }) {
  const [first, { methods }, settings] = await Promise.all([
    json(`datasets/${id}`),
    json("methods"),
    from && json(`jobs/${from}/request`),
  ]);
  let dataset = first;
  const errors = errorSlot();
  const [heading, uploaded, description] = [h("h1"), muted(), h("div", { class: "stack" })];
  const scan = h("a", { class: "button small" }, "Scan many responses");
  const form = intervalsForm(() => dataset, methods);

  function show(read) {
    dataset = read;
    scan.href = `#/datasets/${dataset.id}/scan`;
    fill(heading, nameOf(dataset));
    fill(uploaded, `Uploaded ${moment(dataset.created_at)}`);
    fill(description, describe(dataset));
    form.refresh();
  }

  function readAgain({ file, options }) {
    const failures = errorSlot();
    const read = failures.guard(async () => {
      show(await upload(file, chosen.value()));
      move(view, `#/datasets/${dataset.id}`);
    });
    const action = button("Read the file again", read, "small");
    const chosen = readOptions({ given: options, action, names: () => dataset.columns });
    return [chosen.element, failures.element];
  }

  const remove = errors.guard(async () => {
    if (!confirm(BEFORE_DELETING)) return;
    await call(`datasets/${dataset.id}`, { method: "DELETE" });
    forget(`#/datasets/${dataset.id}`);
    location.replace("#/");
  });

  if (settings) form.set(settings);
  show(first);
  const view = h(
    "div",
    { class: "stack" },
    h("div", { class: "row spread" }, h("div", {}, heading, uploaded), row(scan, button("Delete", remove, "small"))),
    errors.element,
    card("How it was read", description, lastUpload.id === id && readAgain(lastUpload)),
    form.element,
  );
  return view;
}
