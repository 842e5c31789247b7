// The result of a simulation study.

import { badge, card, errorSlot, h, muted, notes, problem, row } from "../dom.js";
import { count, duration, number, percent, plural, share } from "../format.js";
import { csvOf, resultDownloads, saveButton } from "../parts/downloads.js";
import { plotPanel } from "../parts/plot.js";
import { dataTable } from "../parts/table.js";

const SUMMARY = [
  ["cell", "Cell"],
  ["label", "Method"],
  ["verdict", "Verdict"],
  ["coverage", "Coverage, β\u00a0≠\u00a00", share],
  ["worst", "Worst signal", share],
  ["zero_coverage", "Coverage, β\u00a0=\u00a00", share],
  ["width", "Width, β\u00a0≠\u00a00", number],
  ["power", "Power", share],
  ["type_i_error", "Type I error", share],
  ["replicates", "Replicates", count],
  ["failed", "Failed", count],
  ["cpu_seconds_per_fit", "CPU per fit", duration],
];
const COEFFICIENTS = [
  ["name", "Name"],
  ["cell", "Cell"],
  ["label", "Method"],
  ["beta", "β", number],
  ["coverage", "Coverage", share],
  ["coverage_se", "Std. error", share],
  ["mean_width", "Mean width", number],
  ["bias", "Bias", number],
  ["rejection_rate", "Rejection rate", share],
];
const WORST_FIRST = ["fails", "unclear", "holds"];

export function studyResult(result, context) {
  const errors = errorSlot();
  const scores = result.cells.flatMap(({ label, results }) =>
    results.map((own) => ({ ...own, cell: result.cells.length > 1 || !result.complete ? label : null })),
  );
  const summary = scores.map((own) => ({
    ...own,
    coverage: own.nonzero?.coverage,
    worst: own.nonzero?.min_coverage,
    zero_coverage: own.zero?.coverage,
    width: own.nonzero?.mean_width,
    failed: own.failed || null,
  }));
  const coefficients = scores.flatMap(({ cell, label, coefficients: entries }) =>
    entries.map((entry) => ({ ...entry, cell, label })),
  );
  coefficients.sort((a, b) => (a.beta === 0) - (b.beta === 0));
  const failures = new Map(scores.filter((own) => own.failure).map((own) => [own.label, own.failure]));
  const hasPower = scores.some((own) => own.nonzero && own.zero);
  const kinds = [["coverage", "Coverage and width"], ...(hasPower ? [["power", "Power and type I error"]] : [])];
  return [
    [...failures].map(([label, failure]) => problem(`Some fits of ${label} failed: ${failure}`)),
    !result.complete && muted("These are the replicates that had finished."),
    verdicts(summary),
    card(
      "What was simulated",
      h("p", {}, [result.data_name, result.design].filter(Boolean).join(": ")),
      notes(result.notes),
    ),
    row(
      resultDownloads(context, errors.guard),
      saveButton("Summary", "summary.csv", () => csvOf(context, { summary: true }), errors.guard),
    ),
    errors.element,
    h("section", { class: "card stack" }, plotPanel(context, kinds)),
    card(`Summary, for ${percent(result.level)} intervals`, dataTable("summary", SUMMARY, summary)),
    card("Each coefficient", dataTable("coefficients", COEFFICIENTS, coefficients)),
  ];
}

/** For each method, the verdict and the advice of the cell where it did worst. */
function verdicts(summary) {
  const place = ({ verdict }) => WORST_FIRST.indexOf(verdict);
  const byMethod = Map.groupBy(summary.filter((own) => own.verdict), (own) => own.label);
  const lines = [...byMethod.values()].map((cells) => {
    const [worst] = cells.toSorted((a, b) => place(a) - place(b) || a.worst - b.worst);
    const alike = cells.filter((own) => own.verdict === worst.verdict).length;
    const where = worst.cell && `This is the verdict in ${count(alike)} of ${plural(cells.length, "cell")}. The figures are for ${worst.cell}.`;
    return [badge(worst.verdict), h("p", {}, worst.advice, where && h("small", {}, where))];
  });
  return lines.length > 0 && card("Can the intervals be trusted?", h("div", { class: "verdicts" }, lines));
}
