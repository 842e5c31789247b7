// The first view: drop a file, or take the example.

import { call, json } from "../api.js";
import { button, errorSlot, fill, h, muted, row } from "../dom.js";
import { moment, shape, some } from "../format.js";
import { nameOf, onDrop, openFile, readOptions } from "../parts/files.js";

const MOST_RECENT = 5;

export async function startView({ signal }) {
  const { datasets } = await json("datasets", { query: { limit: MOST_RECENT }, signal });
  const errors = errorSlot();
  const status = h("p", { class: "muted", role: "status" });
  let file;

  const read = errors.guard(async () => {
    again.hidden = false;
    fill(status, `Reading ${file.name}…`);
    try {
      await openFile(file, options.value());
    } catch (error) {
      options.element.open ||= error.status === 422; // the message may name one of them
      throw error;
    } finally {
      fill(status);
    }
  });
  const again = button("Read the file again", read, "small");
  again.hidden = true;
  const options = readOptions({ action: again });

  function take(chosen) {
    if (!chosen) return;
    file = chosen;
    picker.value = "";
    read();
  }

  async function takeExample() {
    await openFile(new File([await call("example")], "example.csv"), {});
  }

  const picker = h("input", { type: "file", hidden: true, onchange: () => take(picker.files[0]) });
  const zone = h(
    "div",
    { class: "drop stack" },
    h("h2", {}, "Drop a table here"),
    muted("Text, a spreadsheet, Parquet, or a Stata, SPSS, SAS or R file: a row for each sample, and the response among the columns."),
    row(
      button("Choose a file", () => picker.click(), "primary"),
      button("Use the example", errors.guard(takeExample)),
    ),
    picker,
    status,
  );
  // The whole window takes the file, so a drop need not be aimed.
  onDrop(window, zone, take, signal);
  return h(
    "div",
    { class: "stack start" },
    h("h1", {}, "Intervals for regression with more predictors than rows"),
    muted("An estimate and an interval for every coefficient, and a check of how often they cover."),
    zone,
    errors.element,
    options.element,
    datasets.length > 0 && recent(datasets),
  );
}

function recent(datasets) {
  const link = (dataset) =>
    h(
      "a",
      { href: `#/datasets/${dataset.id}` },
      nameOf(dataset),
      h("small", {}, `${moment(dataset.created_at)} · ${shape(dataset)}: ${some(dataset.columns, 4)}`),
    );
  return h("section", { class: "recent stack" }, h("h2", {}, "Recent tables"), datasets.map(link));
}
