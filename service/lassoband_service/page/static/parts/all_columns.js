// The tests of every column of a large X. They stay on the service, and come a page at a time.

import { json } from "../api.js";
import { button, errorSlot, fill, h, row } from "../dom.js";
import { count, pValue, plural, words } from "../format.js";
import { input } from "./fields.js";
import { PAGE, plainTable } from "./table.js";

const TYPING_MS = 300;
const HEADS = [
  ["name", "Name"],
  ["chromosome", "Chr."],
  ["position", "Position", count],
  ["allele", "Allele"],
  ["alone", "p, alone", pValue],
  ["adjusted", "Adjusted p, alone", pValue],
  ["signal", "Signal"],
  ["status", "Status"],
];

export function allColumns({ job, partial, signal }, method) {
  const errors = errorSlot();
  const table = h("div", { class: "scrolling" });
  const tally = h("span", { class: "muted", role: "status" });
  const search = input({ type: "search", placeholder: "Search", maxlength: 200, "aria-label": "Search every column", oninput: typed });
  const previous = button("Previous", () => previous.ariaDisabled !== "true" && load(first - PAGE), "small");
  const next = button("Next", () => next.ariaDisabled !== "true" && load(first + PAGE), "small");
  let [first, latest, timer] = [0, 0, null];

  function typed() {
    clearTimeout(timer);
    timer = setTimeout(() => load(0), TYPING_MS);
  }

  async function load(offset) {
    const mine = ++latest;
    const query = { method, search: search.value.trim() || null, offset, limit: PAGE, partial };
    try {
      const page = await json(`jobs/${job.id}/coefficients`, { query, signal });
      if (mine === latest) draw(page);
    } catch (error) {
      if (mine === latest) errors.show(error);
    }
  }

  function draw({ total, offset, coefficients }) {
    const rows = coefficients.map((entry) => {
      const own = method.startsWith("marginal") ? [entry.p_value, entry.p_adjusted] : [entry.marginal_p_value, entry.marginal_p_adjusted];
      return { ...entry, alone: own[0], adjusted: own[1], status: entry.status === "ok" ? null : words(entry.status) };
    });
    first = offset;
    errors.clear();
    fill(table, rows.length > 0 && plainTable("every column", HEADS, rows));
    fill(tally, total > PAGE && `${count(first + 1)}–${count(first + rows.length)} of `, plural(total, "column"));
    previous.ariaDisabled = first === 0;
    next.ariaDisabled = first + PAGE >= total;
  }

  load(0);
  return [h("div", { class: "row spread" }, search, tally), errors.element, table, row(previous, next)];
}
