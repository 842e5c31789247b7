// The form that fits many responses against one uploaded table.

import { json, shortened } from "../api.js";
import { card, fold, h, muted } from "../dom.js";
import { nameOf, shape } from "../format.js";
import { LABELS } from "../labels.js";
import { someColumns } from "../parts/columns.js";
import { changed, elements, furtherFields, grid, numberControl, setValues, valuesOf } from "../parts/fields.js";
import { methodPicker } from "../parts/methods.js";
import { requestForm } from "../parts/request_form.js";
import { secondTable, traitsControl } from "../parts/traits.js";
import { controlsOf, openFolds } from "./intervals_form.js";

/** With `from`, the form starts from that job's settings. */
export async function scanView({ id, from }) {
  const [dataset, { methods }, settings] = await Promise.all([
    json(`datasets/${id}`),
    json("methods"),
    from && json(`jobs/${from}/request`),
  ]);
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
  const { main, rows, more, units, terms } = controlsOf(names, levels);
  // A scan takes one method that gives p-values, and corrects them itself.
  const picker = methodPicker(methods.filter((method) => method.has_p_values), { one: true, hidden: ["correction", "family"] });
  const controls = { keep_below: keepBelow, ...main, ...rows, ...more, ...units, ...terms, methods: picker };
  const given = { response_dataset: responseTable, responses, traits };
  const further = furtherFields('{"level": 0.9}');
  const folds = [
    [
      fold("More settings", grid(elements(more)), elements(units), traits.element, elements(terms), further.element),
      { traits, ...more, ...units, ...terms },
    ],
    [fold("Method", picker.element), { methods: picker }],
  ];

  function request() {
    const data = { dataset: id, ...valuesOf(given) };
    const title = dataset.name ? shortened(`Scan against ${dataset.name}`) : undefined;
    return { data, title, ...valuesOf(controls), ...further.value() };
  }

  const form = requestForm({
    path: "scans",
    request,
    settled: () => Promise.all([traits.settled(), responseTable.settled()]),
    label: "Start the scan",
    sections: [
      card("What to explain", responseTable.element, grid(responses.element, keepBelow.element)),
      card("Model", grid(elements(main)), elements(rows), folds.map(([own]) => own)),
    ],
  });
  if (settings) {
    const { data, title, ...fields } = settings;
    setValues(given, data);
    const rest = setValues(controls, fields);
    further.set(rest);
    openFolds(folds, settings, rest);
    changed(form);
  }
  const table = h("a", { href: `#/datasets/${id}` }, nameOf(dataset));
  return h(
    "div",
    { class: "stack" },
    h("h1", {}, "Scan many responses"),
    muted("Each response is fitted against ", table, ` (${shape(dataset)}).`),
    form,
  );
}
