// Uploading a table, with overrides for how it is read.

import { upload } from "../api.js";
import { fold, row } from "../dom.js";
import { check, checkbox, field, grid, input, select } from "./fields.js";

const DETECT = ["", "Detect"];
const SEPARATORS = ["Comma", "Semicolon", "Tab", "Pipe", "Space"];
const LISTS = ["missing_marks", "skip", "text"];

const entry = ([name, { value }]) =>
  [name, LISTS.includes(name) ? value.split(",").map((part) => part.trim()) : value];

/** The last upload, kept so that it can be read again with other options. */
export let lastUpload = {};

export async function openFile(file, options) {
  const dataset = await upload(file, options);
  lastUpload = { id: dataset.id, file, options };
  location.hash = `#/datasets/${dataset.id}`;
}

export function readOptions(given, action, title = "Reading options") {
  const controls = {
    separator: select([DETECT, ...SEPARATORS.map((name) => [name.toLowerCase(), name])]),
    decimal: select([DETECT, [".", "Point"], [",", "Comma"]]),
    encoding: input({ placeholder: "Detect" }),
    sheet: input({ placeholder: "Detect" }),
    header: input({ placeholder: "Detect", inputmode: "numeric" }),
    missing_marks: input({ placeholder: "Such as n.d., -999" }),
    skip: input({ placeholder: "Names, between commas" }),
    text: input({ placeholder: "Names, between commas" }),
  };
  const transpose = checkbox();
  transpose.checked = Boolean(given.transpose);
  for (const [name, control] of Object.entries(controls)) control.value = given[name] ?? "";
  return {
    element: fold(
      title,
      check("Variables are in rows, samples in columns", transpose),
      grid(
        field("Separator", controls.separator),
        field("Decimal mark", controls.decimal),
        field("Encoding", controls.encoding),
        field("Worksheet", controls.sheet),
        field("Line of names, or 0 for none", controls.header),
        field("Further marks of a missing value", controls.missing_marks),
        field("Columns to skip", controls.skip),
        field("Columns to read as text", controls.text),
      ),
      row(action),
    ),
    value: () => ({
      ...Object.fromEntries(Object.entries(controls).map(entry)),
      transpose: transpose.checked,
    }),
  };
}
