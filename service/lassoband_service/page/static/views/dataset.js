// An uploaded table: how it was read, and the form that asks for intervals.

import { call, json, upload } from "../api.js";
import { button, card, errorSlot, fill, fold, h, muted, notes } from "../dom.js";
import { shape, some } from "../format.js";
import { oneColumn, someColumns } from "../parts/columns.js";
import { checkCoverage } from "../parts/coverage_check.js";
import { check, checkbox, commonFields, field, grid } from "../parts/fields.js";
import { lastUpload, openFile, readOptions } from "../parts/files.js";
import { methodPicker } from "../parts/methods.js";
import { requestForm } from "../parts/request_form.js";

const MOST_CATEGORIES = 8;

export async function datasetView({ id }) {
  const [dataset, { methods }] = await Promise.all([json(`datasets/${id}`), json("methods")]);
  const source = lastUpload.id === id ? lastUpload : null;
  const heading = h("h1", {}, source?.file.name ?? "Your table");
  const errors = errorSlot();
  const remove = errors.guard(async () => {
    if (!confirm("Delete this table from the service? Its jobs keep their own copies.")) return;
    await call(`datasets/${id}`, { method: "DELETE" });
    location.replace("#/");
  });
  return h(
    "div",
    { class: "stack" },
    h("div", { class: "row spread" }, heading, button("Delete", remove, "small")),
    errors.element,
    card("How it was read", describe(dataset), source && readAgain(source)),
    intervalsForm(dataset, methods),
  );
}

function describe(dataset) {
  const categories = Object.entries(dataset.categorical).slice(0, MOST_CATEGORIES);
  return [
    h("p", {}, h("b", {}, `${shape(dataset)}: `), some(dataset.columns)),
    notes([
      ...dataset.notes,
      ...categories.map(([name, levels]) => `${name} has the levels ${some(levels)}.`),
    ]),
  ];
}

function readAgain({ file, options }) {
  const errors = errorSlot();
  const read = errors.guard(() => openFile(file, chosen.value()));
  const chosen = readOptions(options, button("Read the file again", read, "small"));
  return [chosen.element, errors.element];
}

/** A second table, joined on the row labels. */
function traitsField() {
  const errors = errorSlot();
  const summary = h("div", { class: "stack slot" });
  let traits;
  const read = errors.guard(async () => {
    traits = undefined;
    fill(summary);
    options.element.hidden = !picker.files.length;
    if (picker.files.length) traits = await upload(picker.files[0], options.value());
    fill(summary, traits && describe(traits));
    summary.dispatchEvent(new Event("input", { bubbles: true }));
  });
  const picker = h("input", { type: "file", onchange: read });
  const options = readOptions({}, button("Read them again", read, "small"), "How to read the traits");
  options.element.hidden = true;
  options.element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input")) read(event); // not the form's submit
  });
  const hint = "A second table, joined on the row labels. It may hold the response.";
  return {
    element: [field("Sample traits", picker, hint), errors.element, summary, options.element],
    value: () => traits,
    id() {
      if (picker.files.length && !traits) throw new Error("The sample traits have not been read.");
      return traits?.id;
    },
  };
}

function intervalsForm(dataset, methods) {
  const traits = traitsField();
  const names = () => dataset.columns.concat(traits.value()?.columns ?? []);
  const response = oneColumn("Response", "The column to explain.", names, {
    value: dataset.columns.find((name) => name.toLowerCase() === "y"),
    placeholder: "Type a name",
    required: true,
  });
  const main = {
    adjust_for: someColumns("Adjust for", "Covariates that are always in the model.", names),
    exclude: someColumns("Leave out", "Columns that are not predictors.", names),
  };
  const more = {
    targets: someColumns("Report only", "The others are still adjusted for.", names),
    categorical: someColumns("Treat as categories", "Numbers that are labels, such as a batch.", names),
    cluster: oneColumn("Cluster by", "A column that groups rows with correlated noise.", names),
  };
  const [dropRows, simultaneous, intercept] = [checkbox(), checkbox(), checkbox()];
  const common = commonFields('{"groups": {"pathway": ["gene_020", "gene_021"]}}');
  const picker = methodPicker(methods);
  const elements = (fields) => Object.values(fields).map(({ element }) => element);

  const request = () => ({
    data: { dataset: dataset.id, response: response.value(), traits: traits.id() },
    methods: picker.value(),
    ...Object.fromEntries(Object.entries({ ...main, ...more }).map(([key, f]) => [key, f.value()])),
    missing: dropRows.checked ? "drop_rows" : undefined,
    simultaneous: simultaneous.checked || undefined,
    intercept: intercept.checked || undefined,
    ...common.value(),
  });

  return requestForm({
    path: "intervals",
    request,
    label: "Compute intervals",
    actions: (guard) => button("Check coverage", guard(() => checkCoverage(request()))),
    sections: [
      card(
        "Model",
        grid(response.element, elements(main)),
        check("Drop rows with missing values", dropRows),
        fold(
          "More settings",
          grid(elements(more), common.level, common.seed),
          check("Simultaneous intervals, which all cover at once", simultaneous),
          check("An interval for the intercept", intercept),
          traits.element,
          common.further,
        ),
      ),
      card("Methods", muted("Choose several to see them side by side."), picker.element),
    ],
  });
}
