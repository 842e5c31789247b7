// The result of a scan. Its pairs stay on the service, and come a page at a time.

import { call, json } from "../api.js";
import { card, errorSlot, facts, h, muted, notes, row } from "../dom.js";
import { bound, count, pValue, percent, plural, ratio, share, some, words } from "../format.js";
import { MODELS } from "../labels.js";
import { oneColumn } from "../parts/columns.js";
import { saveButton } from "../parts/downloads.js";
import { checkControl, elements, grid, input, textControl, valuesOf } from "../parts/fields.js";
import { pager } from "../parts/pager.js";
import { PAGE, dataTable } from "../parts/table.js";
import { termFacts } from "./intervals_account.js";

const TESTS = [
  ["p_value", "p", pValue],
  ["p_adjusted", "Adjusted p", pValue],
  ["inclusion_probability", "Inclusion", share],
  ["status", "Status"],
];
const SIGNALS = [
  ["response", "Response"],
  ["lead", "Lead"],
  ["chromosome", "Chr."],
  ["position", "Position", count],
  ["members", "Columns"],
  ["probability", "Probability", share],
];
const RESPONSES = [["name", "Response"], ["n", "Rows", count], ["model", "Model"], ["remarks", "Notes"]];

export function scanResult(result, context) {
  const { job, partial } = context;
  const errors = errorSlot();
  const csv = (signals) => () => call(`jobs/${job.id}/result`, { query: { format: "csv", partial, signals } });
  const models = [...new Set(result.responses.map(({ model }) => MODELS[model]).filter(Boolean))];
  const effects = effectColumns(models);
  const signals = result.signals.map((signal) => ({ ...onItsScale(signal), members: some(signal.columns) }));
  const responses = result.responses
    .toSorted((a, b) => Boolean(b.error) - Boolean(a.error))
    .map((own) => ({
      ...own,
      model: MODELS[own.model]?.name,
      remarks: own.error ? `Failed: ${own.error.detail}` : own.notes.join(" ") || null,
    }));
  return [
    row(saveButton("Pairs", "pairs.csv", csv(false), errors.guard), saveButton("Signals", "signals.csv", csv(true), errors.guard)),
    errors.element,
    card("What was found", headline(result).map((line) => h("p", {}, line))),
    signals.length > 0 &&
      card("Signals", muted("At least one column of each set has an effect."), dataTable("signals", [...SIGNALS, ...effects], signals)),
    card(
      "What was fitted",
      facts([
        ["File", result.data_name],
        ["Method", result.method],
        ["Model", models.map(({ name }) => name).join(", ")],
        ["Size", `${plural(result.n, "row")}, ${plural(result.p, "predictor")}, ${plural(result.n_responses, "response")}`],
        ...termFacts(result),
        ["Correction", "Benjamini–Hochberg, over all pairs"],
        ["False discovery rate of signals", result.options.fdr && `${result.options.fdr}`],
        ["Seed", `${result.seed}`],
      ]),
      notes(result.notes),
    ),
    card(
      `Pairs with p at most ${result.keep_below}, with ${percent(result.level)} intervals`,
      muted("Discoveries are in bold."),
      pairsBrowser(result, [["response", "Response"], ["name", "Predictor"], ...effects, ...TESTS], context),
    ),
    card("Responses", dataTable("responses", RESPONSES, responses)),
  ];
}

/** Signals come first, since one can be clear although none of its correlated pairs is. */
function headline({ signals, n_discoveries, n_tests, level, covariates }) {
  const responses = new Set(signals.map(({ response }) => response));
  const rate = `a false discovery rate of ${percent(1 - level)}`;
  return [
    signals.length > 0 && `The scan found ${plural(signals.length, "signal")} in ${plural(responses.size, "response")}.`,
    signals.length > 0 && !n_discoveries
      ? `Their columns resemble others too closely for any single one to pass ${rate}.`
      : `Of ${plural(n_tests, "test")} of single predictors, ${count(n_discoveries)} ${n_discoveries === 1 ? "passes" : "pass"} ${rate}.`,
    covariates?.length > 0 && `Covariates are not counted: ${some(covariates)}.`,
  ].filter(Boolean);
}

/** A row fills the first three columns or the last three, and a table drops those that stay empty. */
function effectColumns(models) {
  const [name, ...others] = models.map((model) => model.ratio).filter(Boolean);
  return [
    ["linear", "Estimate", bound],
    ["linear_lower", "Lower", bound],
    ["linear_upper", "Upper", bound],
    ["ratio", others.length ? "Ratio" : name, ratio],
    ["ratio_lower", "Lower", ratio],
    ["ratio_upper", "Upper", ratio],
  ];
}

const onItsScale = (entry) =>
  Number.isFinite(entry.ratio) ? entry : { ...entry, linear: entry.estimate, linear_lower: entry.lower, linear_upper: entry.upper };

function pairsBrowser(result, heads, { job, partial, signal }) {
  const covariates = result.covariates ?? [];
  const filters = {
    response: oneColumn("Only this response", null, () => result.responses.map(({ name }) => name)),
    name: oneColumn("Only this predictor", null, () => [...new Set(result.table.columns.name)]),
    search: textControl("Search pairs", null, input({ type: "search", placeholder: "Part of either name", maxlength: 200 })),
  };
  const withCovariates = checkControl("Show the covariates too");
  const pages = pager("pairs", "pair", heads, async (range) => {
    const asked = valuesOf(filters);
    const without = withCovariates.value() || asked.name ? [] : covariates;
    const query = { ...asked, search: asked.search?.trim(), without, ...range, partial };
    return withRows(await json(`jobs/${job.id}/pairs`, { query, signal }));
  });

  function withRows({ columns, ...page }) {
    const rows = columns.name.slice(0, PAGE).map((_, at) => {
      const pair = Object.fromEntries(Object.entries(columns).map(([key, values]) => [key, values?.[at]]));
      const isFound = !covariates.includes(pair.name) && pair.p_adjusted !== null && pair.p_adjusted <= 1 - result.level;
      return { ...onItsScale(pair), status: pair.status === "ok" ? null : words(pair.status), stands_out: isFound };
    });
    return { ...page, rows };
  }

  if (covariates.length) pages.load();
  else pages.draw(withRows(result.table));
  const controls = h(
    "div",
    { class: "stack", oninput: pages.typed },
    grid(elements(filters)),
    h("div", { class: "row spread" }, pages.tally, covariates.length > 0 && withCovariates.element),
  );
  return [controls, pages.elements];
}
