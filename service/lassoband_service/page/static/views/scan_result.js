// The result of a scan. Its pairs stay on the service, and come a page at a time.

import { call, json } from "../api.js";
import { button, card, errorSlot, fill, h, muted, notes, row } from "../dom.js";
import { bound, count, number, percent, plural, ratio, share, some, words } from "../format.js";
import { MODELS } from "../labels.js";
import { saveButton } from "../parts/downloads.js";
import { input } from "../parts/fields.js";
import { PAGE, dataTable, plainTable } from "../parts/table.js";

const INTERVAL = [["estimate", "Estimate", bound], ["lower", "Lower", bound], ["upper", "Upper", bound], ["ratio", "Ratio", ratio]];
const PAIRS = [
  ["response", "Response"],
  ["name", "Predictor"],
  ...INTERVAL,
  ["p_value", "p", number],
  ["p_adjusted", "Adjusted p", number],
  ["inclusion_probability", "Inclusion", share],
  ["status", "Status"],
];
const SIGNALS = [["response", "Response"], ["lead", "Lead"], ["members", "Columns"], ["probability", "Probability", share], ...INTERVAL];
const RESPONSES = [["name", "Response"], ["n", "Rows", count], ["model", "Model"], ["remarks", "Notes"]];
const TYPING_MS = 250;

export function scanResult(result, context) {
  const { job, partial } = context;
  const errors = errorSlot();
  const csv = (signals) => () => call(`jobs/${job.id}/result`, { query: { format: "csv", partial, signals } });
  const signals = result.signals.map((signal) => ({ ...signal, members: some(signal.columns) }));
  const responses = result.responses
    .toSorted((a, b) => Boolean(b.error) - Boolean(a.error))
    .map((own) => ({
      ...own,
      model: MODELS[own.model]?.name,
      remarks: own.error ? `Failed: ${own.error.detail}` : own.notes.join(" ") || null,
    }));
  const done = partial ? `${count(responses.length)} of ` : "";
  const found =
    `At a false discovery rate of ${percent(1 - result.level)}, the scan found ${plural(result.n_discoveries, "pair")} ` +
    `among ${count(result.n_tests)}, from ${done}${plural(result.n_responses, "response")} and ${plural(result.p, "predictor")}.`;
  const hasRatios = result.table.columns.ratio !== null;
  return [
    row(saveButton("Pairs", "pairs.csv", csv(false), errors.guard), saveButton("Signals", "signals.csv", csv(true), errors.guard)),
    errors.element,
    card("What was found", h("p", {}, found), notes(result.notes)),
    card(
      `Pairs with p at most ${result.keep_below}, with ${percent(result.level)} intervals`,
      muted("Discoveries are in bold.", hasRatios && " Where there is a ratio, the estimate and its bounds are its logarithm."),
      pairsBrowser(result, context),
    ),
    signals.length > 0 &&
      card("Signals", muted("At least one column of each set has an effect."), dataTable("signals", SIGNALS, signals)),
    card("Responses", dataTable("responses", RESPONSES, responses)),
  ];
}

function pairsBrowser(result, { job, partial, signal }) {
  const errors = errorSlot();
  const table = h("div", { class: "scrolling" });
  const tally = h("span", { class: "muted", role: "status" });
  const search = input({ type: "search", placeholder: "Search", "aria-label": "Search pairs", maxlength: 200, oninput: typed });
  const previous = button("Previous", () => previous.ariaDisabled !== "true" && load(first - PAGE), "small");
  const next = button("Next", () => next.ariaDisabled !== "true" && load(first + PAGE), "small");
  let [first, latest, timer] = [0, 0, null];

  function typed() {
    clearTimeout(timer);
    timer = setTimeout(() => load(0), TYPING_MS);
  }

  async function load(offset) {
    const mine = ++latest;
    const query = { search: search.value.trim(), offset, limit: PAGE, partial };
    try {
      const page = await json(`jobs/${job.id}/pairs`, { query, signal });
      if (mine === latest) draw(page);
    } catch (error) {
      if (mine === latest) errors.show(error);
    }
  }

  function draw({ total, offset, columns }) {
    const rows = columns.name.slice(0, PAGE).map((_, at) => {
      const pair = Object.fromEntries(Object.entries(columns).map(([key, values]) => [key, values?.[at]]));
      const isFound = pair.p_adjusted !== null && pair.p_adjusted <= 1 - result.level;
      return { ...pair, status: pair.status === "ok" ? null : words(pair.status), stands_out: isFound };
    });
    first = offset;
    errors.clear();
    fill(table, rows.length > 0 && plainTable("pairs", PAIRS, rows));
    fill(tally, total > PAGE && `${count(first + 1)}–${count(first + rows.length)} of `, plural(total, "pair"));
    previous.ariaDisabled = first === 0;
    next.ariaDisabled = first + PAGE >= total;
  }

  draw(result.table);
  return [h("div", { class: "row spread" }, search, tally), errors.element, table, row(previous, next)];
}
