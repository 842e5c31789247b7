// A table that sorts and searches. It draws a page of rows at a time.

import { badge, button, fill, h, row } from "../dom.js";
import { count, plural } from "../format.js";
import { input } from "./fields.js";

export const PAGE = 20;
// A search looks at these where a table has any, so that "ave" does not find every row of model_averaged.
const NAMES = ["name", "lead", "members", "response", "remarks"];
const collator = new Intl.Collator("en", { numeric: true });
const isAbsent = (value) => value === null || value === undefined;
const filled = (columns, rows) => columns.filter(([key]) => rows.some((entry) => !isAbsent(entry[key])));

/**
 * Columns are `[key, title, format]`; one with a format holds numbers. Empty ones are dropped.
 * A verdict is shown as a badge, and a row with `stands_out` in bold.
 */
export function dataTable(name, allColumns, rows) {
  const columns = filled(allColumns, rows);
  const textKeys = columns.filter(([, , format]) => !format).map(([key]) => key);
  const nameKeys = textKeys.filter((key) => NAMES.includes(key));
  const searched = nameKeys.length ? nameKeys : textKeys;
  const body = h("tbody");
  const tally = h("span", { class: "muted", role: "status" });
  const search = input({
    type: "search",
    placeholder: "Search",
    "aria-label": `Search ${name}`,
    oninput: () => draw(0),
  });
  const previous = button("Previous", () => draw(first - PAGE), "small");
  const next = button("Next", () => draw(first + PAGE), "small");
  const heads = columns.map((column) => {
    const [, title, format] = column;
    const head = h("th", { scope: "col", class: format && "number" });
    return fill(head, button(title, () => sortBy(column, head)));
  });
  let sorted = rows;
  let first = 0;

  function sortBy([key, , format], head) {
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    for (const other of heads) other.ariaSort = null;
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = format ? (a, b) => a - b : collator.compare;
    const known = rows.filter((entry) => !isAbsent(entry[key]));
    known.sort((a, b) => sign * compare(a[key], b[key]));
    sorted = known.concat(rows.filter((entry) => isAbsent(entry[key])));
    draw(0);
  }

  function draw(start) {
    const text = search.value.trim().toLowerCase();
    const texts = (entry) => searched.map((key) => entry[key]?.toLowerCase() ?? "");
    const found = text ? sorted.filter((entry) => texts(entry).some((own) => own.includes(text))) : sorted;
    if (text) found.sort((a, b) => texts(b).includes(text) - texts(a).includes(text)); // gene_1 before gene_10
    if (start < 0 || (start > 0 && start >= found.length)) return;
    first = start;
    const shown = found.slice(first, first + PAGE);
    fill(body, shown.map((entry) => drawRow(columns, entry)));
    const range = found.length > PAGE ? `${count(first + 1)}–${count(first + shown.length)} of ` : "";
    fill(tally, range, plural(found.length, "row"));
    previous.ariaDisabled = first === 0;
    next.ariaDisabled = first + PAGE >= found.length;
  }

  const table = h("table", { "aria-label": name }, h("thead", {}, h("tr", {}, heads)), body);
  draw(0);
  return h(
    "div",
    { class: "stack" },
    rows.length > 10 && h("div", { class: "row spread" }, search, tally),
    h("div", { class: "scrolling" }, table),
    rows.length > PAGE && row(previous, next),
  );
}

/** The same table without its controls, for rows that the service pages. */
export function plainTable(name, allColumns, rows) {
  const columns = filled(allColumns, rows);
  const heads = columns.map(([, title, format]) => h("th", { scope: "col", class: format && "number" }, title));
  const body = h("tbody", {}, rows.map((entry) => drawRow(columns, entry)));
  return h("table", { "aria-label": name }, h("thead", {}, h("tr", {}, heads)), body);
}

function drawRow(columns, entry) {
  const cells = columns.map(([key, , format]) => {
    const value = entry[key];
    const text = isAbsent(value) ? "" : (format?.(value, entry) ?? value);
    return h("td", { class: format && "number" }, key === "verdict" && text ? badge(text) : text);
  });
  return h("tr", { class: entry.stands_out && "stands-out" }, cells);
}
