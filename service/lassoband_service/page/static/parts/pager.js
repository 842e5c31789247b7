// A table whose rows stay on the service, and come a page at a time.

import { button, errorSlot, fill, h, row } from "../dom.js";
import { count, plural } from "../format.js";
import { PAGE, plainTable } from "./table.js";

const TYPING_MS = 250;

/**
 * `fetchPage({ offset, limit })` gives `{ total, offset, rows }`, and `noun` names one row.
 * The caller places `tally` and `elements`, and calls `typed` when its filters change.
 */
export function pager(name, noun, heads, fetchPage) {
  const errors = errorSlot();
  const table = h("div", { class: "scrolling" });
  const tally = h("span", { class: "muted", role: "status" });
  const previous = button("Previous", () => previous.ariaDisabled !== "true" && load(first - PAGE), "small");
  const next = button("Next", () => next.ariaDisabled !== "true" && load(first + PAGE), "small");
  let [first, latest, timer] = [0, 0, null];

  function typed() {
    clearTimeout(timer);
    timer = setTimeout(load, TYPING_MS);
  }

  async function load(offset = 0) {
    const mine = ++latest;
    try {
      const page = await fetchPage({ offset, limit: PAGE });
      if (mine === latest) draw(page);
    } catch (error) {
      if (mine === latest) errors.show(error);
    }
  }

  function draw({ total, offset, rows }) {
    first = offset;
    errors.clear();
    fill(table, rows.length > 0 && plainTable(name, heads, rows));
    fill(tally, total > PAGE && `${count(first + 1)}–${count(first + rows.length)} of `, plural(total, noun));
    previous.ariaDisabled = first === 0;
    next.ariaDisabled = first + PAGE >= total;
  }

  return { tally, elements: [errors.element, table, row(previous, next)], typed, load, draw };
}
