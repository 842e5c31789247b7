// What the page calls each field of the API, and the service's messages put in those words.

import { ROLES } from "./roles.js"; // the service writes it from its table of roles

export const LABELS = {
  response: "Response",
  model: "Model",
  ...Object.fromEntries(Object.entries(ROLES).map(([field, { label }]) => [field, label])),
  reference: "Reference levels",
  interactions: "Interactions",
  groups: "Groups to test",
  contrasts: "Contrasts",
  new_rows: "Means at new rows",
  missing: "Drop rows with missing values",
  impute: "Fill in missing predictors",
  per_sd: "Effects per standard deviation",
  simultaneous: "Simultaneous intervals",
  intercept: "An interval for the intercept",
  traits: "Sample traits",
  methods: "Methods",
  level: "Level",
  seed: "Seed",
  title: "Title",
  // Scans
  response_dataset: "Responses from a file",
  responses: "Response columns",
  keep_below: "Keep p-values up to",
  // Reading a file
  transpose: "Variables are in rows",
  separator: "Separator",
  decimal: "Decimal mark",
  encoding: "Encoding",
  sheet: "Worksheet",
  header: "Line of names",
  missing_marks: "Further marks of a missing value",
  real: "Values and samples that are real",
  keep: "Columns to keep",
  labels: "Column of row ids",
  unnamed_labels: "The unnamed first column holds the ids",
  number_repeats: "Number the names that repeat",
  skip: "Columns to skip",
  text: "Columns to read as text",
  // Studies
  preset: "Preset",
  replicates: "Replicates",
  n: "Rows, n",
  p: "Predictors, p",
  rho: "Correlation, ρ",
  covariance: "Covariance",
  distribution: "Noise",
  sigma: "Noise level, σ",
  background: "Background",
  dispersion: "Dispersion, α",
  censoring: "Share censored",
  beta: "Coefficients, β",
};

export const MODELS = {
  linear: { name: "Linear", response: "amounts" },
  logistic: { name: "Logistic", response: "two outcomes", ratio: "Odds ratio" },
  poisson: { name: "Poisson", response: "counts", ratio: "Rate ratio" },
  cox: { name: "Cox", response: "times to an event", ratio: "Hazard ratio" },
};

/** Pairs for a menu. */
export const MODEL_CHOICES = Object.entries(MODELS).map(([model, own]) => [model, `${own.name}, for ${own.response}`]);

export const named = (field) => `“${LABELS[field]}”`;

const FIELDS = Object.keys(LABELS);
const anyOf = (fields) => `(${fields.join("|")})\\b`;
// "In time" is plain English too.
const LISTS = [...Object.keys(ROLES).filter((field) => field !== "time"), "contrasts", "reference", "labels", "keep", "skip", "text", "real"];
const MARKS = { ".": "Point", ",": "Comma" };

const VALUE = String.raw`('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+)`;
const MISSING_VALUE = String.raw`["'](drop_rows|impute)["']`;
const boxFor = (missing) => named(missing === "impute" ? "impute" : "missing");

// Advice that holds quotes of its own, or that is meant for programs.
const PHRASES = [
  [/There is no (job|data set) '[\w-]*'\. GET \S+ lists yours\./g, (_, kind) =>
    `This ${kind === "job" ? "job" : "table"} is not on the service. It was deleted or has expired, or it belongs to another API key.`],
  [/The job is \w+\. Ask again later.*/g, "No part of this job has finished yet."],
  [/^(Send your API key|Authorization: ).*/g, "This service needs a valid key. Choose “API key” to enter one."],
  [/ For a DataFrame, [^.]*\./g, ""],
  [new RegExp(`(set |give )?missing(?:: |=)${MISSING_VALUE}(?: or ${MISSING_VALUE})?`, "g"), (_, verb, one, other) =>
    `${verb ? "tick " : ""}${boxFor(one)}${other ? ` or ${boxFor(other)}` : ""}`],
  [/labels=''/g, `${named("unnamed_labels")} ticked`],
  [new RegExp(`reference=\\{${VALUE}: ${VALUE}\\}`, "g"), `${named("reference")} with $1 and $2`],
  [/\bfits model "(\w+)"/g, (_, model) => `fits the ${MODELS[model].name} model`],
  [/\b(?:set |give )?model: "(\w+)"/g, (_, model) => `choose ${MODELS[model]?.name ?? model} under ${named("model")}`],
  [/model "cox" needs event:/g, `Cox's model needs ${named("event")}:`],
  [/^(\w+) applies only to model ((?:"\w+"(?: or )?)+)/g, (_, field, models) =>
    `${named(field)} applies only to the ${models.replace(/"(\w+)"/g, (_, model) => MODELS[model].name)} model`],
  [/the model is "(\w+)"/g, (_, model) => `the model is ${MODELS[model].name}`],
  [/decimal='([.,])'/g, (_, mark) => `${named("decimal")} set to ${MARKS[mark]}`],
  [new RegExp(`\\b([Ss]et|[Gg]ive) ${anyOf(FIELDS)}: ${VALUE}`, "g"), (_, verb, field, value) =>
    `${/^[SG]/.test(verb) ? "Set" : "set"} ${named(field)} to ${value}`],
  [new RegExp(`(?<![\\w'"])${anyOf(FIELDS)}=${VALUE}`, "g"), (_, field, value) => `${named(field)} set to ${value}`],
  [/(cannot honour) '(\w+)'/g, (whole, verb, field) => (field in LABELS ? `${verb} ${named(field)}` : whole)],
];

// A field is known by its underscore, or by the words around it.
const MENTIONS = [
  [new RegExp(`(^|; )(?:data\\.|design\\.|noise\\.)?${anyOf(FIELDS)}(?:\\[\\d+\\])*(?:\\.([^:]+))?:`, "g"),
    (_, before, field, part) => `${before}${named(field)}${part ? `, ${part}` : ""}:`],
  [new RegExp(`\\b${anyOf(FIELDS.filter((field) => field.includes("_")))}`, "g"), (field) => named(field)],
  [new RegExp(`\\bin ${anyOf(LISTS)}`, "g"), (_, field) => `under ${named(field)}`],
  [/\bwith transpose\b/g, `with ${named("transpose")} ticked`],
  [/\bwith (sheet|labels|keep|skip)\b/g, (_, field) => `under ${named(field)}`],
];

// Users' own names come in quotes, and are left as they are.
const QUOTED = /((?<!\w)'(?:[^'\\]|\\.)*'(?!\w)|"(?:[^"\\]|\\.)*")/;

const rewrite = (text, rules) => rules.reduce((done, [from, to]) => done.replace(from, to), text);

export const inPageWords = (message) =>
  rewrite(message, PHRASES)
    .split(QUOTED)
    .map((part, at) => (at % 2 ? part : rewrite(part, MENTIONS)))
    .join("");
