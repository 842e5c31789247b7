// The list of stored tables.

import { json } from "../api.js";
import { button, errorSlot, fill, h, muted, row } from "../dom.js";
import { moment, nameOf, plural, shape, some } from "../format.js";
import { input } from "../parts/fields.js";
import { confirmDeleting, discard } from "../parts/files.js";

const PAGE = 50;

/** `ending` is added to the table's address. */
export const tableLink = (dataset, ending = "") =>
  h(
    "a",
    { class: "table-link", href: `#/datasets/${dataset.id}${ending}` },
    nameOf(dataset),
    h("small", {}, `${moment(dataset.created_at)} · ${shape(dataset)}: ${some(dataset.columns, 4)}`),
  );

export async function tablesView({ signal }) {
  const errors = errorSlot();
  const heading = h("h1", { tabindex: -1 }, "Tables");
  const list = h("ul", { class: "jobs slot" });
  const tally = h("span", { class: "muted", role: "status" });
  const search = input({ type: "search", placeholder: "A file or a column", "aria-label": "Search tables", oninput: () => draw(PAGE) });
  const more = button("Show more tables", () => draw(list.children.length + PAGE));
  const tables = new Set();
  let cursor;

  async function load() {
    const page = await json("datasets", { query: { limit: PAGE, cursor }, signal });
    for (const dataset of page.datasets) tables.add(dataset);
    cursor = page.next_cursor;
    draw();
  }

  function draw(most = Math.max(list.children.length, PAGE)) {
    const text = search.value.trim().toLowerCase();
    const has = (name) => name.toLowerCase().includes(text);
    const found = [...tables].filter((dataset) => has(nameOf(dataset)) || dataset.columns.some(has));
    fill(list, found.slice(0, most).map(entry));
    fill(tally, plural(found.length, "table"), cursor && " so far…");
    more.hidden = found.length <= most;
  }

  function entry(dataset) {
    async function remove() {
      if (!confirmDeleting(dataset)) return;
      await discard(dataset);
      tables.delete(dataset);
      draw();
      heading.focus();
    }
    return h("li", {}, tableLink(dataset), button("Delete", errors.guard(remove), "small"));
  }

  await load();
  if (!tables.size) return h("div", { class: "stack" }, heading, muted("No tables yet. ", h("a", { href: "#/" }, "Start with one.")));
  errors.guard(async () => {
    while (cursor) await load(); // a search covers them all
  })();
  return h("div", { class: "stack" }, heading, h("div", { class: "row spread" }, search, tally), errors.element, list, row(more));
}
