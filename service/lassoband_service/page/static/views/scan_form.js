// The form that fits many responses against one uploaded table.

import { json, shortened } from "../api.js";
import { card, fold, h, muted } from "../dom.js";
import { shape } from "../format.js";
import { LABELS } from "../labels.js";
import { someColumns } from "../parts/columns.js";
import { elements, furtherFields, grid, numberControl, valuesOf } from "../parts/fields.js";
import { nameOf } from "../parts/files.js";
import { requestForm } from "../parts/request_form.js";
import { secondTable, traitsControl } from "../parts/traits.js";
import { controlsOf } from "./intervals_form.js";

export async function scanView({ id }) {
  const dataset = await json(`datasets/${id}`);
  const traits = traitsControl();
  const responseTable = secondTable(
    LABELS.response_dataset,
    "the responses",
    "Choose or drop a table with a column for each response. Its rows are matched by their labels, or else in order.",
  );
  const tables = () => [dataset, traits.dataset(), responseTable.dataset()].filter(Boolean);
  const names = () => tables().flatMap(({ columns }) => columns);
  const levels = () => Object.assign({}, ...tables().map(({ categorical }) => categorical));
  const responses = someColumns(
    LABELS.responses,
    "Names, or patterns such as gene_*. With a table of responses, all of its columns by default.",
    () => responseTable.dataset()?.columns ?? names(),
  );
  const keepBelow = numberControl(LABELS.keep_below, "1 keeps every pair.", { value: "0.001", inputmode: "decimal" });
  const { main, rows, more, terms } = controlsOf(names, levels);
  const further = furtherFields('{"methods": ["desparsified"]}');

  function request() {
    const data = { dataset: id, ...valuesOf({ response_dataset: responseTable, responses, traits }) };
    const title = dataset.name ? shortened(`Scan against ${dataset.name}`) : undefined;
    const fields = valuesOf({ keep_below: keepBelow, ...main, ...rows, ...more, ...terms });
    return { data, title, ...fields, ...further.value() };
  }

  const form = requestForm({
    path: "scans",
    request,
    settled: () => Promise.all([traits.settled(), responseTable.settled()]),
    label: "Start the scan",
    sections: [
      card("What to explain", responseTable.element, grid(responses.element, keepBelow.element)),
      card(
        "Model",
        grid(elements(main)),
        elements(rows),
        fold("More settings", grid(elements(more)), traits.element, elements(terms), further.element),
      ),
    ],
  });
  const table = h("a", { href: `#/datasets/${id}` }, nameOf(dataset));
  return h(
    "div",
    { class: "stack" },
    h("h1", {}, "Scan many responses"),
    muted("Each response is fitted against ", table, ` (${shape(dataset)}).`),
    form,
  );
}
