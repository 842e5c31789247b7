// The words around a table of intervals: what was found, what was fitted, and a paragraph for a paper.

import { card, copyButton, facts, fold, h, notes, row } from "../dom.js";
import { MODELS } from "../labels.js";
import { count, plural, some } from "../format.js";
import { ROLES } from "../roles.js";

const CORRECTIONS = { holm: "Holm", bh: "Benjamini–Hochberg", max_t: "Max-T" };
const MOST_DROPPED = 8;

/** Results that release 0.1 stored name no model. */
export const modelOf = (result) => MODELS[result.model ?? "linear"];

/** The same rule for every method, and the same as in the plot. */
export const isSignificant = ({ p_adjusted }, level) => (p_adjusted ?? Infinity) <= 1 - level;

/** `ranked` holds each method's coefficients, the strongest first. */
export function whatWasFound(result, fitted, ranked) {
  const bar = `an adjusted p of at most ${Number((1 - result.level).toPrecision(6))}`;
  const names = (entries) => some(entries.map(({ name }) => name));

  function sentence(entries) {
    if (entries.every((entry) => entry.p_adjusted === null)) {
      const selected = entries.filter((entry) => entry.selected);
      const choice = selected.length ? ` It selected ${names(selected)}.` : "";
      return `There are no p-values, so nothing is called significant.${choice}`;
    }
    const found = entries.filter((entry) => isSignificant(entry, result.level));
    const all = plural(entries.length, "coefficient");
    return found.length
      ? `Significant, with ${bar}: ${names(found)} (${count(found.length)} of ${all}).`
      : `Of ${all}, none has ${bar}. That does not show that they are zero: the intervals say how large each could be.`;
  }

  return card(
    "What was found",
    fitted.map((own, at) => [
      h("p", {}, fitted.length > 1 && h("strong", {}, `${own.label}. `), signalsSentence(own), sentence(ranked[at])),
      own.warning && h("p", { class: "warning" }, own.warning),
    ]),
  );
}

/** Correlated columns can hide one another, so a set may be clear where none of its members is. */
function signalsSentence({ signals }) {
  const sets = signals?.filter(({ columns }) => columns.length > 1) ?? [];
  if (!sets.length) return null;
  const leads = some(sets.map(({ lead }) => lead));
  return `In ${plural(sets.length, "set")} of correlated columns, led by ${leads}, at least one has an effect; see Signals. `;
}

export function whatWasFitted(result, fitted) {
  const corrections = fitted
    .filter(({ options }) => options.correction)
    .map(({ options }) => {
      const family = options.family === "all" ? "all predictors" : "those reported";
      return `${CORRECTIONS[options.correction]}, over ${result.treatments?.length ? `the treatments; others over ${family}` : family}`;
    });
  const background = Math.max(...fitted.map((own) => own.diagnostics.background_share ?? 0));
  const dropped = result.dropped_rows ?? [];
  const paragraph = h("p", {}, result.methods_paragraph);
  return card(
    "What was fitted",
    facts([
      ["File", result.data_name],
      ["Model", `${modelOf(result).name}, for ${result.response}`],
      ["Size", `${plural(result.n, "row")}, ${plural(result.p, "predictor")}`],
      ...Object.entries(ROLES).map(([field, { label }]) => [label, some([result[field] ?? []].flat())]),
      ["Correction", [...new Set(corrections)].join("; ")],
      ["Background", background > 0 && `${Math.round(100 * background)}% of the variance, from many small effects`],
      ["Seed", `${result.seed}`],
      ["Rows dropped", dropped.length > 0 && `${count(dropped.length)}: ${some(dropped, MOST_DROPPED)}`],
    ]),
    dropped.length > MOST_DROPPED && fold("All dropped rows", h("p", {}, dropped.join(", "))),
    notes(result.notes),
    result.methods_paragraph && fold("A paragraph for your methods section", paragraph, row(copyButton(paragraph))),
  );
}
