// Uploading a table, with overrides for how it is read, and saying what was found in it.

import { call, upload } from "../api.js";
import { fold, h, notes, row } from "../dom.js";
import { nameOf, shape, some } from "../format.js";
import { forget } from "../kept.js";
import { LABELS } from "../labels.js";
import { checkControl, elements, grid, input, menuControl, numberControl, textControl, valuesOf } from "./fields.js";
import { someColumns } from "./columns.js";

const DETECT = ["", "Detect"];
const SEPARATORS = ["Comma", "Semicolon", "Tab", "Pipe", "Space"];
const MOST_CATEGORIES = 8;
const ONE_AT_A_TIME =
  "Drop one file at a time. A table of traits can follow under “More settings”, " +
  "and files that belong together, such as .bed, .bim and .fam, go in one zip archive.";

/** The files that this tab has uploaded, by the id of their table, so that they can be read again. */
export const heldFiles = new Map();

export async function store(file, options) {
  const dataset = await upload(file, options);
  heldFiles.set(dataset.id, file);
  return dataset;
}

/** Delete a table, and drop the forms that were built on it. */
export async function discard({ id }) {
  await call(`datasets/${id}`, { method: "DELETE" }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  heldFiles.delete(id);
  forget(`#/datasets/${id}`);
}

export const confirmDeleting = (dataset) =>
  confirm(
    `Delete “${nameOf(dataset)}” from the service? Its jobs still finish and keep their results, ` +
      "but a new fit or a coverage check will need the file again.",
  );

export function describe(dataset) {
  const categories = Object.entries(dataset.categorical).slice(0, MOST_CATEGORIES);
  return [
    h("p", {}, h("b", {}, `${shape(dataset)}: `), some(dataset.columns)),
    notes([
      ...dataset.notes,
      ...categories.map(([name, levels]) => `${name} has the levels ${some(levels)}.`),
    ]),
  ];
}

/** Hand `take` a file that is dropped on `target`, and light `zone` up while one is over it. */
export function onDrop(target, zone, take, errors, signal) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    target.addEventListener(type, () => zone.classList.toggle("over", type === "dragover"), { signal });
  }
  function drop(event) {
    const { files } = event.dataTransfer;
    event.preventDefault();
    if (files.length > 1) errors.show(new Error(`None of these ${files.length} files was read. ${ONE_AT_A_TIME}`));
    else if (files.length) take(files[0]);
  }
  target.addEventListener("drop", drop, { signal });
}

/** A hidden input that hands `take` each chosen file, also the same one twice. */
export function filePicker(take) {
  const picker = h("input", { type: "file", hidden: true });
  picker.addEventListener("change", () => {
    const [file] = picker.files;
    picker.value = "";
    if (file) take(file);
  });
  return picker;
}

/** `names` gives the columns to suggest, once the file has been read. */
export function readOptions({ actions, title = "Reading options", names = () => [] }) {
  const transpose = checkControl(`${LABELS.transpose}, samples in columns`);
  const unnamed = checkControl(LABELS.unnamed_labels);
  const controls = {
    separator: menuControl(LABELS.separator, null, [DETECT, ...SEPARATORS.map((name) => [name.toLowerCase(), name])]),
    decimal: menuControl(LABELS.decimal, null, [DETECT, [".", "Point"], [",", "Comma"]]),
    encoding: textControl(LABELS.encoding, null, input({ placeholder: "Detect" })),
    sheet: textControl(LABELS.sheet, null, input({ placeholder: "Detect" })),
    header: numberControl(LABELS.header, "0 if there is none.", { placeholder: "Detect", inputmode: "numeric" }, { whole: true }),
    missing_marks: someColumns(LABELS.missing_marks, "Such as n.d. or -999; or bmi=-9 for one column.", () => []),
    real: someColumns(LABELS.real, "Such as -9, where it is no code for missing.", () => []),
    keep: someColumns(LABELS.keep, "A * matches any text.", names),
    labels: textControl(LABELS.labels, null, input({ placeholder: "Detect" })),
    skip: someColumns(LABELS.skip, null, names),
    text: someColumns(LABELS.text, null, names),
  };
  const numbered = checkControl(LABELS.number_repeats);
  const all = { transpose, ...controls, number_repeats: numbered };
  return {
    element: fold(title, transpose.element, grid(elements(controls)), elements({ numbered, unnamed }), row(actions)),
    value: () => ({ ...(unnamed.value() && { labels: "" }), ...valuesOf(all) }),
    set(given) {
      for (const [name, control] of Object.entries(all)) control.set(given[name]);
      unnamed.set(given.labels === "");
    },
  };
}
