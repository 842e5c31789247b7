// The result of a request for intervals.

import { download } from "../api.js";
import { button, card, errorSlot, fold, h, notes, problem, row } from "../dom.js";
import { bound, count, duration, finer, number, percent, share, words } from "../format.js";
import { checkCoverage } from "../parts/coverage_check.js";
import { resultDownloads } from "../parts/downloads.js";
import { plotPanel } from "../parts/plot.js";
import { dataTable } from "../parts/table.js";

const ESTIMATES = [
  ["name", "Name"],
  ["method", "Method"],
  ["estimate", "Estimate", bound],
  ["lower", "Lower", bound],
  ["upper", "Upper", bound],
  ["std_error", "Std. error", number],
  ["size", "Columns", count],
  ["statistic", "Statistic", number],
  ["p_value", "p", number],
  ["p_adjusted", "Adjusted p", number],
  ["inclusion_probability", "Inclusion", share],
  ["status", "Status"],
];
const FINDINGS = [["name", "Name"], ["significant_in", "Significant in"], ["selected_by", "Selected by"]];
const EXTRAS = [
  ["Group tests", (own) => own.groups],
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
    fitted.flatMap((own) => entries(own).map((entry) => shown(entry, fitted.length > 1 && own.label)));
  const sampled = fitted.filter((own) => Object.keys(own.traces).length);
  const kinds = [["forest", "Forest plot"], ...(sampled.length ? [["traces", "Traces"]] : [])];
  const tops = fitted[0].coefficients.length > 10 ? [10, 20, 50, 100] : [];
  const coefficients = leadingFirst(rowsOf((own) => own.coefficients));
  return [
    messages,
    actions(context, sampled, errors.guard),
    errors.element,
    notes(result.notes),
    h("section", { class: "card stack" }, plotPanel(context, kinds, tops, fitted.length > 1 ? 10 : 20)),
    card(
      `Coefficients, with ${percent(result.level)} ${result.simultaneous ? "simultaneous " : ""}intervals`,
      dataTable("coefficients", ESTIMATES, coefficients),
    ),
    EXTRAS.map(([title, entries]) => {
      const rows = rowsOf(entries);
      return rows.length > 0 && card(title, dataTable(title, ESTIMATES, rows));
    }),
    fitted.length > 1 && agreement(result.comparison.predictors),
    fold("Tuning, diagnostics and timing", fitted.map(details)),
  ];
}

function actions(context, sampled, guard) {
  const { job, request } = context;
  const draws = sampled.map(({ label }) => {
    const save = () => download("draws.csv", `jobs/${job.id}/draws`, { method: label });
    return button(sampled.length > 1 ? `Draws of ${label}` : "Draws", guard(save), "save");
  });
  const stored = request.data.dataset && [
    h("a", { class: "button", href: `#/datasets/${encodeURIComponent(request.data.dataset)}` }, "New fit"),
    button("Check coverage", guard(() => checkCoverage(request)), "primary"),
  ];
  return h("div", { class: "row spread" }, row(resultDownloads(context, guard), draws), row(stored));
}

/** A coefficient that was not selected has no interval to show. */
function shown(entry, method) {
  const named = { name: entry.name, method: method || null };
  if (entry.status === "ok") return { ...entry, ...named, status: null };
  return { ...named, status: words(entry.status) };
}

/** Furthest from zero for their width first, with the methods of one coefficient together. */
function leadingFirst(rows) {
  const strength = (entry) => Math.abs(entry.estimate) / (entry.upper - entry.lower) || 0;
  const inclusion = (entry) => entry.inclusion_probability ?? (entry.status ? -1 : 0);
  const ranked = rows.toSorted((a, b) => strength(b) - strength(a) || inclusion(b) - inclusion(a));
  const byName = new Map(ranked.map(({ name }) => [name, []]));
  for (const entry of rows) byName.get(entry.name).push(entry);
  return [...byName.values()].flat();
}

function agreement(predictors) {
  const rows = predictors
    .toSorted((a, b) => b.significant_in.length - a.significant_in.length)
    .map(({ name, significant_in, selected_by }) => ({
      name,
      significant_in: significant_in.join(", "),
      selected_by: selected_by.join(", "),
    }));
  return rows.length > 0 && card("Where the methods agree", dataTable("findings", FINDINGS, rows));
}

function details({ label, tuning, diagnostics, timing }) {
  const text = (value) => {
    if (typeof value === "number") return Number.isInteger(value) ? count(value) : finer(value);
    return typeof value === "string" ? value : JSON.stringify(value);
  };
  const facts = Object.entries({ ...tuning, ...diagnostics, time: duration(timing.wall_seconds) });
  const fact = ([name, value]) => h("div", {}, h("dt", {}, words(name)), h("dd", {}, text(value)));
  return [h("h3", {}, label), h("dl", {}, facts.map(fact))];
}
