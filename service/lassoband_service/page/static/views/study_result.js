// The result of a simulation study.

import { startJob } from "../api.js";
import { badge, button, card, errorSlot, h, muted, notes, problem, row } from "../dom.js";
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
  ["worst_zero", "Worst zero", share],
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
const [MORE, FEWEST_FOR_A_VERDICT] = [4, 200]; // four times the replicates halve the error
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
    worst_zero: own.zero?.min_coverage,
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
    !result.complete && !result.partial && muted("These are the replicates that had finished."),
    verdicts(summary, moreReplicates(result, summary, context)),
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
function verdicts(summary, action) {
  const least = (own) => Math.min(own.worst ?? 1, own.worst_zero ?? 1);
  const place = ({ verdict }) => WORST_FIRST.indexOf(verdict);
  const byMethod = Map.groupBy(summary.filter((own) => own.verdict), (own) => own.label);
  const lines = [...byMethod.values()].map((cells) => {
    const [worst] = cells.toSorted((a, b) => place(a) - place(b) || least(a) - least(b));
    const alike = cells.filter((own) => own.verdict === worst.verdict).length;
    const where = worst.cell && `This is the verdict in ${count(alike)} of ${plural(cells.length, "cell")}. The figures are for ${worst.cell}.`;
    return [badge(worst.verdict), h("p", {}, worst.advice, where && h("small", {}, where))];
  });
  return lines.length > 0 && card("Can the intervals be trusted?", h("div", { class: "verdicts" }, lines), action);
}

/** The way on from an unclear verdict, once the study has ended. */
function moreReplicates(result, summary, { request, canRerun, hasEnded }) {
  if (!hasEnded || !canRerun || !summary.some(({ verdict }) => verdict === "unclear")) return null;
  const errors = errorSlot();
  const replicates = result.complete ? Math.max(MORE * result.replicates, FEWEST_FOR_A_VERDICT) : result.replicates;
  const run = errors.guard(() => startJob("simulations", { ...request, replicates }));
  return [row(button(`Run ${count(replicates)} replicates`, run, "primary")), errors.element];
}
