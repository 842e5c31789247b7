// An uploaded table: how it was read, and the form that asks for intervals.

import { json } from "../api.js";
import { button, card, errorSlot, fill, h, muted, row } from "../dom.js";
import { moment, nameOf } from "../format.js";
import { move } from "../kept.js";
import { confirmDeleting, discard } from "../parts/files.js";
import { tableSource } from "../parts/source.js";
import { intervalsForm } from "./intervals_form.js";

/** With `from`, the form starts from that job's settings. */
export async function datasetView({ id, from }) {
  const [first, { methods }, settings] = await Promise.all([
    json(`datasets/${id}`),
    json("methods"),
    from && json(`jobs/${from}/request`),
  ]);
  const errors = errorSlot();
  const [heading, uploaded] = [h("h1"), muted()];
  const source = tableSource({ onRead });
  const form = intervalsForm(source, methods);

  const openScan = errors.guard(async () => {
    await source.settled();
    location.hash = `#/datasets/${source.value()}/scan`;
  });
  const scan = h("a", { class: "button small", onclick: openScan }, "Scan many responses");

  function onRead(dataset) {
    scan.href = `#/datasets/${dataset.id}/scan`;
    fill(heading, nameOf(dataset));
    fill(uploaded, `Uploaded ${moment(dataset.created_at)}`);
    form.refresh();
    if (dataset !== first) move(view, `#/datasets/${dataset.id}`);
  }

  const remove = errors.guard(async () => {
    if (!confirmDeleting(source.dataset())) return;
    await discard(source.dataset());
    location.replace("#/");
  });

  source.set(first);
  source.options.addEventListener("input", form.refresh);
  if (settings) form.set(settings.design ? asFit(settings) : settings);
  const view = h(
    "div",
    { class: "stack" },
    h("div", { class: "row spread" }, h("div", {}, heading, uploaded), row(scan, button("Delete", remove, "small"))),
    errors.element,
    card("How it was read", source.summary, source.options, source.errors.element),
    form.element,
  );
  return view;
}

/** The fit that a study on a table checks. */
function asFit({ design: { dataset, response, traits, ...terms }, methods, model, treatments, level, seed }) {
  const fitted = methods?.filter((method) => (method.name ?? method) !== "oracle");
  const fields = { methods: fitted?.length ? fitted : undefined, model, treatments, level, seed };
  return JSON.parse(JSON.stringify({ data: { response, traits }, ...terms, ...fields })); // without what is undefined
}
