// The result of a request for intervals.

import { call } from "../api.js";
import { button, card, errorSlot, facts, fold, h, muted, problem, row } from "../dom.js";
import { bound, count, duration, finer, number, pValue, percent, ratio, share, some, words } from "../format.js";
import { allColumns } from "../parts/all_columns.js";
import { checkCoverage } from "../parts/coverage_check.js";
import { csvOf, resultDownloads, saveButton } from "../parts/downloads.js";
import { plotPanel } from "../parts/plot.js";
import { dataTable } from "../parts/table.js";
import { isSignificant, modelOf, whatWasFitted, whatWasFound } from "./intervals_account.js";

const ESTIMATES = [
  ["name", "Name"],
  ["method", "Method"],
  ["estimate", "Estimate", bound],
  ["lower", "Lower", bound],
  ["upper", "Upper", bound],
  ["std_error", "Std. error", number],
  ["size", "Columns", count],
  ["statistic", "Statistic", number],
  ["p_value", "p", pValue],
  ["p_adjusted", "Adjusted p", pValue],
  ["marginal_p_adjusted", "Adjusted p, alone", pValue],
  ["inclusion_probability", "Inclusion", share],
  ["signal", "Signal"],
  ["chromosome", "Chr."],
  ["position", "Position", count],
  ["allele", "Allele"],
  ["status", "Status"],
];
const ON_LINK_SCALE = ["estimate", "lower", "upper", "std_error"];
const WITHOUT_INTERVAL = ["not_selected", "not_converged"];
const SIGNALS = [
  ["lead", "Lead"],
  ["members", "Columns"],
  ["probability", "Probability", share],
  ["least_correlation", "Least correlation", share],
];
const MOST_MEMBERS = 20;
const FINDINGS = [["name", "Name"], ["significant_in", "Significant in"], ["selected_by", "Selected by"]];
const EXTRAS = [
  // The test of a category with one coefficient only repeats that coefficient's row.
  ["Group tests", (own, request) => own.groups.filter(({ name, size }) => size > 1 || name in (request.groups ?? {}))],
  ["Contrasts", (own) => own.contrasts],
  ["Means at new rows", (own) => own.means],
  ["Intercept", (own) => (own.intercept ? [own.intercept] : [])],
];

export function intervalsResult(result, context) {
  const errors = errorSlot();
  const fitted = result.results.filter((own) => !own.error);
  const failures = result.results.filter((own) => own.error);
  const messages = failures.map((own) => problem(`${own.label} failed: ${own.error.detail}`));
  if (!fitted.length) return context.job.error ? [] : messages;

  const rowsOf = (entries) =>
    fitted.flatMap((own) => entries(own, context.request).map((entry) => shown(entry, fitted.length > 1 && own.label, result.level)));
  const ranked = fitted.map((own) => findingsFirst(own, result.level));
  const model = modelOf(result);
  const sampled = fitted.filter((own) => Object.keys(own.traces).length);
  const hasEvidence = fitted.some((own) => own.coefficients.some((entry) => (entry.inclusion_probability ?? entry.p_value) !== null));
  const [{ n_unlisted: unlisted, signals }] = fitted;
  const isGenome = unlisted > 0 || fitted[0].coefficients.some((entry) => entry.chromosome);
  const hasTests = fitted[0].method === "marginal" || fitted[0].coefficients.some((entry) => entry.marginal_p_value);
  // A partial result is drawn from its JSON, which lacks the screened columns.
  const showsTests = isGenome && hasTests && !(unlisted && context.partial);
  const kinds = [
    showsTests && ["manhattan", "Manhattan plot"],
    showsTests && ["qq", "QQ plot"],
    ...(showsTests ? (signals ?? []) : []).map(({ lead }) => [`region ${lead}`, `Region of ${lead}`]),
    ["forest", "Forest plot"],
    hasEvidence && ["columns", "Along the columns"],
    sampled.length > 0 && ["traces", "Traces"],
  ].filter(Boolean);
  const tops = fitted[0].coefficients.length > 10 ? [10, 20, 50, 100] : [];
  const coefficients = leadingFirst(rowsOf((own) => own.coefficients), ranked);
  return [
    messages,
    actions(context, sampled, errors.guard),
    errors.element,
    whatWasFound(result, fitted, ranked, context),
    signalsCard(result, fitted, context),
    whatWasFitted(result, fitted),
    h("section", { class: "card stack" }, plotPanel(context, kinds, tops, fitted.length > 1 ? 10 : 20)),
    card(
      `${model.ratio ?? "Coefficient"}s${result.per_sd ? " per standard deviation" : ""}, with ${percent(result.level)} ${result.simultaneous ? "simultaneous " : ""}intervals`,
      dataTable("coefficients", columnsFor(model), coefficients),
    ),
    unlisted > 0 && card("Every column, starting with the smallest p", allColumns(context, fitted[0].label)),
    EXTRAS.map(([title, entries]) => {
      const rows = rowsOf(entries);
      const columns = title === "Contrasts" ? columnsFor(model) : ESTIMATES;
      const onLinkScale = title === "Intercept" && model.ratio ? ", on the link scale" : "";
      return rows.length > 0 && card(title + onLinkScale, dataTable(title, columns, rows));
    }),
    fitted.length > 1 && agreement(result.comparison.predictors),
    fold("Tuning, diagnostics and timing", fitted.map(details)),
  ];
}

/** Outside the linear model, ratios take the place of the link scale, which stays in the downloads. */
function columnsFor(model) {
  if (!model.ratio) return ESTIMATES;
  const [name, method, ...others] = ESTIMATES.filter(([key]) => !ON_LINK_SCALE.includes(key));
  const ratios = [["ratio", model.ratio, ratio], ["ratio_lower", "Lower", ratio], ["ratio_upper", "Upper", ratio]];
  return [name, method, ...ratios, ...others];
}

function actions(context, sampled, guard) {
  const { job, request, canRerun } = context;
  const draws = sampled.map(({ label }) => {
    const content = () => call(`jobs/${job.id}/draws`, { query: { method: label } });
    return saveButton(sampled.length > 1 ? `Draws of ${label}` : "Draws", "draws.csv", content, guard);
  });
  const check = guard(() => checkCoverage({ ...request, title: job.title }));
  const checker = canRerun && request.data.dataset && button("Check coverage", check, "primary");
  return h("div", { class: "row spread" }, row(resultDownloads(context, guard), draws), row(checker || null));
}

/** A coefficient without an interval still shows its inclusion and its signal. */
function shown(entry, method, level) {
  const { name, status, inclusion_probability, signal } = entry;
  const given = WITHOUT_INTERVAL.includes(status) ? { name, inclusion_probability, signal } : entry;
  return { ...given, method: method || null, status: status === "ok" ? null : words(status), stands_out: isSignificant(entry, level) };
}

/** One method's coefficients in the order of the library's `leading`. */
function findingsFirst({ coefficients, signals }, level) {
  const turns = new Map((signals ?? []).flatMap(({ columns }) => columns.map((name, at) => [name, at])));
  const keyed = coefficients.map((entry) => {
    const { name, status, estimate, lower, upper } = entry;
    const isAssociated = !turns.size && (entry.marginal_p_adjusted ?? 1) <= 1 - level;
    const turn = turns.get(name) ?? (isAssociated ? 1 : coefficients.length + 1);
    const strength = status === "ok" ? Math.abs(estimate) / (upper - lower) : NaN;
    const place = turn > 0 && isSignificant(entry, level) ? 0.5 : turn;
    const alone = isAssociated && place === 1 ? entry.marginal_p_value : 0;
    return { entry, order: [place, alone, Number.isNaN(strength) ? 1 : -strength, -(entry.inclusion_probability ?? 0)] };
  });
  const compare = (a, b) => a.order.reduce((found, key, at) => found || key - b.order[at], 0);
  return keyed.sort(compare).map(({ entry }) => entry);
}

/** In the plot's order: each method's first choice, then each one's second, and so on. */
function leadingFirst(rows, ranked) {
  const places = new Map(ranked[0].map(({ name }) => [name, { best: Infinity, sum: 0 }]));
  for (const entries of ranked) {
    entries.forEach(({ name, status, signal }, at) => {
      const [place, rank] = [places.get(name), status === "ok" || signal ? at : entries.length];
      place.best = Math.min(place.best, rank);
      place.sum += rank;
    });
  }
  const byName = Map.groupBy(rows, ({ name }) => name);
  return [...places].sort(([, a], [, b]) => a.best - b.best || a.sum - b.sum).flatMap(([name]) => byName.get(name));
}

function signalsCard(result, fitted, context) {
  const model = modelOf(result);
  const errors = errorSlot();
  const saver = saveButton("Signals", "signals.csv", () => csvOf(context, { signals: true }), errors.guard, "small save");
  const rows = fitted.flatMap(({ signals, label }) =>
    (signals ?? []).map((signal) => ({
      ...signal,
      method: fitted.length > 1 ? label : null,
      status: null,
      std_error: null,
      members: some(signal.columns, MOST_MEMBERS),
      least_correlation: signal.columns.length > 1 ? signal.least_correlation : null,
    })),
  );
  const [, method, [key, , format], ...bounds] = columnsFor(model);
  const interval = [[key, model.ratio ?? "Effect", format], ...bounds];
  const meaning = muted(
    "At least one column of each set has an effect. The interval is for the lead when it stands for " +
      "its whole set. Quote it, and not the lead's row in the table below. " +
      "The same data chose the set, so the estimate of a signal that was only just found tends to be too large.",
  );
  const table = dataTable("signals", [...SIGNALS, method, ...interval], rows);
  return rows.length > 0 && card(result.treatments?.length ? "Signals among the other predictors" : "Signals", meaning, table, row(saver), errors.element);
}

function agreement(predictors) {
  const rows = predictors
    .toSorted((a, b) => b.significant_in.length - a.significant_in.length || b.selected_by.length - a.selected_by.length)
    .map(({ name, significant_in, selected_by }) => ({
      name,
      significant_in: significant_in.join(", "),
      selected_by: selected_by.join(", "),
    }));
  const rule = muted("Significance goes by the adjusted p, so a method without p-values can only select.");
  return rows.length > 0 && card("Where the methods agree", rule, dataTable("findings", FINDINGS, rows));
}

function details({ label, tuning, diagnostics, timing }) {
  const text = (value) => {
    if (typeof value === "number") return Number.isInteger(value) ? count(value) : finer(value);
    return typeof value === "string" ? value : JSON.stringify(value);
  };
  const entries = Object.entries({ ...tuning, ...diagnostics, time: duration(timing.wall_seconds) });
  return [h("h3", {}, label), facts(entries.map(([name, value]) => [words(name), text(value)]))];
}
