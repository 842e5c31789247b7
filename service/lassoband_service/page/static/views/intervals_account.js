// The words around a table of intervals: what was found, what was fitted, and a paragraph for a paper.

import { startJob } from "../api.js";
import { button, card, copyButton, errorSlot, facts, fold, h, notes, row, warning } from "../dom.js";
import { LABELS, MODELS } from "../labels.js";
import { count, plural, some } from "../format.js";
import { ROLES } from "../roles.js";

const CORRECTIONS = { holm: "Holm", bh: "Benjamini–Hochberg", max_t: "Max-T" };
const MATCHED = { ...MODELS.logistic, name: "Conditional logistic" };
const MOST_DROPPED = 8;

/** Results that release 0.1 stored name no model. */
export const modelOf = (result) => (result.outcome?.is_matched ? MATCHED : MODELS[result.model ?? "linear"]);

/** The same rule for every method, and the same as in the plot. */
export const isSignificant = ({ p_adjusted }, level) => (p_adjusted ?? Infinity) <= 1 - level;

/** `ranked` holds each method's coefficients, the strongest first. */
export function whatWasFound(result, fitted, ranked, { request, canRerun }) {
  const errors = errorSlot();

  function statement({ text, reference }) {
    const turn = () => startJob("intervals", { ...request, reference: { ...request.reference, ...reference } });
    const told = text.replace(/See marginal_p_adjusted\.$/, "See “Adjusted p, alone” in the table.");
    return h("p", {}, told, " ", reference && canRerun && button("Turn it round", errors.guard(turn), "small"));
  }

  const line = (text) => text && h("p", {}, text);
  // By default only the treatments are reported, and their own sentences have their verdicts.
  const isAllSaid = (own) => own.found?.length > 0 && result.treatments.length > 0 && !request.targets;
  return card(
    "What was found",
    fitted.map((own, at) => [
      fitted.length > 1 && h("h3", {}, own.label),
      own.found?.map(statement),
      !isAllSaid(own) && line(significance(own, ranked[at], result.level)),
      warning(own.warning),
    ]),
    errors.element,
  );
}

function significance({ signals, found: statements }, entries, level) {
  const bar = `an adjusted p of at most ${Number((1 - level).toPrecision(6))}`;
  const names = (chosen) => some(chosen.map(({ name }) => name));
  if (entries.every((entry) => entry.p_adjusted === null)) {
    const selected = entries.filter((entry) => entry.selected);
    const choice = selected.length ? ` It selected ${names(selected)}.` : "";
    return `There are no p-values, so nothing is called significant.${choice}`;
  }
  const found = entries.filter((entry) => isSignificant(entry, level));
  const all = plural(entries.length, "coefficient");
  if (found.length) return `Significant, with ${bar}: ${names(found)} (${count(found.length)} of ${all}).`;
  // Results that release 0.2 stored have signals, but no sentences on them.
  if (signals?.length) return statements ? null : `${plural(signals.length, "signal")}: see below.`;
  if (statements?.at(-1)?.text.includes("marginal_p_adjusted")) return null;
  return `Of ${all}, none has ${bar}. That does not show that they are zero: the intervals say how large each could be.`;
}

/** The facts that a fit and a scan share. */
export const termFacts = (result) => [
  ...Object.entries(ROLES).map(([field, { label }]) => [label, some([result[field] ?? []].flat())]),
  [LABELS.reference, some(Object.entries(result.reference ?? {}).map(([name, level]) => `${level} for ${name}`))],
  [LABELS.interactions, some((result.interactions ?? []).map((pair) => pair.join(" × ")))],
  ["Effects", result.per_sd && "Per standard deviation"],
  ["Filled in", result.imputed?.cells > 0 && `${plural(result.imputed.cells, "value")}, in ${some(Object.keys(result.imputed.columns))}`],
  ["Mostly blank, so set aside", some(result.imputed?.set_aside ?? [])],
];

export function whatWasFitted(result, fitted) {
  const corrections = fitted
    .filter(({ options }) => options.correction)
    .map(({ options }) => {
      const family = options.family === "all" ? "all predictors" : "those reported";
      return `${CORRECTIONS[options.correction]}, over ${result.treatments?.length ? `the treatments; others over ${family}` : family}`;
    });
  const background = Math.max(...fitted.map((own) => own.diagnostics.background_share ?? 0));
  const { outcome } = result;
  const dropped = result.dropped_rows ?? [];
  const paragraph = h("p", {}, result.methods_paragraph);
  return card(
    "What was fitted",
    facts([
      ["File", result.data_name],
      ["Model", `${modelOf(result).name}, for ${result.response}`],
      ["Size", `${plural(result.n, "row")}, ${plural(result.p, "predictor")}`],
      ["Events", outcome && `${count(outcome.count)} with ${outcome.event} in ${outcome.column}`],
      ...termFacts(result),
      ["Correction", [...new Set(corrections)].join("; ")],
      ["False discovery rate of signals", [...new Set(fitted.map(({ options }) => options.fdr).filter(Boolean))].join(", ")],
      ["Background", background > 0 && `${Math.round(100 * background)}% of the variance, from many small effects`],
      ["Seed", `${result.seed}`],
      ["Rows dropped", dropped.length > 0 && `${count(dropped.length)}: ${some(dropped, MOST_DROPPED)}`],
    ]),
    dropped.length > MOST_DROPPED && fold("All dropped rows", h("p", {}, dropped.join(", "))),
    notes(result.notes),
    result.methods_paragraph && fold("A paragraph for your methods section", paragraph, row(copyButton(paragraph))),
  );
}
