// The first view: drop a file, or take the example.

import { call, json } from "../api.js";
import { button, errorSlot, fill, h, muted, row } from "../dom.js";
import { titleOf } from "../format.js";
import { filePicker, onDrop, readOptions, store } from "../parts/files.js";
import { tableLink } from "./tables.js";

const MOST_RECENT = 5;

/** With `from`, the table opens with that job's settings. */
export async function startView({ from, signal }) {
  const [{ datasets }, job] = await Promise.all([
    json("datasets", { query: { limit: MOST_RECENT }, signal }),
    from && json(`jobs/${from}`, { signal }),
  ]);
  const errors = errorSlot();
  const status = h("p", { class: "muted", role: "status" });
  const ending = job ? `${job.kind === "scan" ? "/scan" : ""}/from/${from}` : "";
  let file;

  const read = errors.guard(async () => {
    again.hidden = false;
    fill(status, `Reading ${file.name}…`);
    try {
      const { id } = await store(file, options.value());
      location.hash = `#/datasets/${id}${ending}`;
    } catch (error) {
      options.element.open ||= error.status === 422; // the message may name one of them
      throw error;
    } finally {
      fill(status);
    }
  });
  const again = button("Read the file again", read, "small");
  again.hidden = true;
  const options = readOptions({ actions: again });

  function take(chosen) {
    if (status.textContent) {
      return errors.show(new Error(`${chosen.name} was not read, because ${file.name} is still being read.`));
    }
    file = chosen;
    read();
  }

  async function takeExample() {
    const { id } = await store(new File([await call("example")], "example.csv"), {});
    location.hash = `#/datasets/${id}${ending}`;
  }

  const picker = filePicker(take);
  const zone = h(
    "div",
    { class: "drop stack" },
    h("h2", {}, "Drop a table here"),
    muted("Text, a spreadsheet, Parquet, or a Stata, SPSS, SAS or R file: a row for each sample, and the response among the columns. Genotypes come as VCF, or as PLINK's three files in a zip archive."),
    row(
      button("Choose a file", () => picker.click(), "primary"),
      button("Use the example", errors.guard(takeExample)),
    ),
    picker,
    status,
  );
  // The whole window takes the file, so a drop need not be aimed.
  onDrop(document, zone, take, errors, signal);
  return h(
    "div",
    { class: "stack start" },
    h("h1", {}, "Intervals for regression with more predictors than rows"),
    job
      ? muted(`The table that you choose opens with the settings of “${titleOf(job)}”.`)
      : muted("An estimate and an interval for every coefficient, and a check of how often they cover."),
    zone,
    errors.element,
    options.element,
    datasets.length > 0 && recent(datasets, ending),
  );
}

const recent = (datasets, ending) =>
  h(
    "section",
    { class: "recent stack" },
    h("div", { class: "row spread" }, h("h2", {}, "Recent tables"), h("div", {}, h("a", { href: "#/tables" }, "All tables"))),
    datasets.map((dataset) => tableLink(dataset, ending)),
  );
