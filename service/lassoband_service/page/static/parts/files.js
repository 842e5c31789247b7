// Uploading a table, with overrides for how it is read, and saying what was found in it.

import { upload } from "../api.js";
import { fold, h, notes, row } from "../dom.js";
import { shape, some } from "../format.js";
import { LABELS } from "../labels.js";
import { checkControl, elements, grid, input, menuControl, numberControl, setValues, textControl, valuesOf } from "./fields.js";
import { someColumns } from "./columns.js";

const DETECT = ["", "Detect"];
const SEPARATORS = ["Comma", "Semicolon", "Tab", "Pipe", "Space"];
const MOST_CATEGORIES = 8;

/** The last upload, kept so that it can be read again with other options. */
export let lastUpload = {};

export async function openFile(file, options) {
  const dataset = await upload(file, options);
  lastUpload = { id: dataset.id, file, options };
  location.hash = `#/datasets/${dataset.id}`;
}

export const nameOf = (dataset) => dataset.name ?? "Your table";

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

/** Hand `take` the first file that is dropped on `target`, and light `zone` up while one is over it. */
export function onDrop(target, zone, take, signal) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    target.addEventListener(type, () => zone.classList.toggle("over", type === "dragover"), { signal });
  }
  const drop = ({ dataTransfer }) => dataTransfer.files.length > 0 && take(dataTransfer.files[0]);
  target.addEventListener("drop", drop, { signal });
}

/** `names` gives the columns to suggest, once the file has been read. */
export function readOptions({ given = {}, action, title = "Reading options", names = () => [] }) {
  const transpose = checkControl(`${LABELS.transpose}, samples in columns`);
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
    number_repeats: checkControl(LABELS.number_repeats),
  };
  setValues({ transpose, ...controls }, given);
  return {
    element: fold(title, transpose.element, grid(elements(controls)), row(action)),
    value: () => valuesOf({ transpose, ...controls }),
  };
}
