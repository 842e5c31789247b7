// The first view: drop a file, or take the example.

import { call, json } from "../api.js";
import { button, errorSlot, fill, h, muted, row } from "../dom.js";
import { openFile, readOptions } from "../parts/files.js";

export async function startView({ signal }) {
  await json("methods"); // asks for a key, where one is needed, before a file is chosen
  const errors = errorSlot();
  const status = h("p", { class: "muted", role: "status" });
  let file;

  const read = errors.guard(async () => {
    again.hidden = false;
    fill(status, `Reading ${file.name}…`);
    await openFile(file, options.value()).finally(() => fill(status));
  });
  const again = button("Read the file again", read, "small");
  again.hidden = true;
  const options = readOptions({}, again);

  function take(files) {
    if (!files.length) return;
    [file] = files;
    picker.value = "";
    read();
  }

  async function takeExample() {
    await openFile(new File([await (await call("example")).blob()], "example.csv"), {});
  }

  const picker = h("input", { type: "file", hidden: true, onchange: () => take(picker.files) });
  const zone = h(
    "div",
    { class: "drop stack" },
    h("h2", {}, "Drop a table here"),
    muted("CSV, TSV, xlsx or Parquet: a row for each sample, and the response among the columns."),
    row(
      button("Choose a file", () => picker.click(), "primary"),
      button("Use the example", errors.guard(takeExample)),
    ),
    picker,
    status,
  );
  // The whole window takes the file, so a drop need not be aimed.
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, () => zone.classList.toggle("over", type === "dragover"), { signal });
  }
  addEventListener("drop", (event) => take(event.dataTransfer.files), { signal });
  return h(
    "div",
    { class: "stack start" },
    h("h1", {}, "Intervals for regression with more predictors than rows"),
    muted("An estimate and an interval for every coefficient, and a check of how often they cover."),
    zone,
    errors.element,
    options.element,
  );
}
