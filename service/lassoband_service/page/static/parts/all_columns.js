// The tests of every column of a large X. They stay on the service, and come a page at a time.

import { json } from "../api.js";
import { h } from "../dom.js";
import { count, pValue, words } from "../format.js";
import { input } from "./fields.js";
import { pager } from "./pager.js";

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
  const pages = pager("every column", "column", HEADS, async (range) => {
    const query = { method, search: search.value.trim() || null, ...range, partial };
    const { coefficients, ...page } = await json(`jobs/${job.id}/coefficients`, { query, signal });
    return { ...page, rows: coefficients.map(asRow) };
  });
  const search = input({ type: "search", placeholder: "Search", maxlength: 200, "aria-label": "Search every column", oninput: pages.typed });

  function asRow(entry) {
    const own = method.startsWith("marginal") ? [entry.p_value, entry.p_adjusted] : [entry.marginal_p_value, entry.marginal_p_adjusted];
    return { ...entry, alone: own[0], adjusted: own[1], status: entry.status === "ok" ? null : words(entry.status) };
  }

  pages.load();
  return [h("div", { class: "row spread" }, search, pages.tally), pages.elements];
}
