// Numbers and times as people read them.

export const count = (value) => value.toLocaleString("en");

export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** The first few of many names. */
export function some(names, most = 8) {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${count(rest)} more` : "");
}

export const shape = (dataset) =>
  `${plural(dataset.n_rows, "row")} × ${plural(dataset.n_columns, "column")}`;

/** Earlier releases stored titles and names of spaces alone. */
export const titleOf = (job) => job.title.trim() || "Untitled job";

export const nameOf = (dataset) => dataset.name?.trim() || "Your table";

export const words = (name) => name.replaceAll("_", " ");

function significant(value, digits) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size >= 1000 && size < 1e6) return value.toFixed(0).replace("-", "−");
  return (size < 1e-3 ? value.toExponential(digits - 1) : value.toPrecision(digits)).replaceAll("-", "−");
}

export const number = (value) => significant(value, 3);

/** The service gives smaller p-values only as a bound, and older results held 0 for them. */
export const pValue = (value) => (value < 1e-290 ? "< 1e−290" : number(value));

/** Enough to tell an R-hat of 1.006 from 1.01. */
export const finer = (value) => significant(value, 4);

const isBounded = (lower, upper) => lower !== null && upper !== null && upper > lower;

/** An estimate or a bound, to the decimal that resolves its interval. */
export function bound(value, { lower, upper }) {
  if (!isBounded(lower, upper)) return number(value);
  const last = Math.floor(Math.log10((upper - lower) / 3)) - 1;
  const largest = Math.max(Math.abs(lower), Math.abs(upper));
  const digits = Math.min(Math.max(Math.floor(Math.log10(largest)) - last, 1), 15);
  const isPlain = last >= -6 && largest < 1e7;
  return (isPlain ? value.toFixed(Math.max(-last, 0)) : value.toExponential(digits)).replaceAll("-", "−");
}

/** A ratio or its bound, with the digits that resolve the interval of its logarithm. */
export const ratio = (value, { lower, upper }) =>
  isBounded(lower, upper)
    ? significant(value, Math.max(3, 2 - Math.floor(Math.log10(Math.max(upper - lower, 1e-13)))))
    : number(value);

export const share = (value) => value.toFixed(3);

export const percent = (value) => `${Number((100 * value).toPrecision(6))}%`;

export function duration(seconds) {
  if (seconds < 1) return `${Number((1000 * seconds).toPrecision(2))} ms`;
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 5400) return `${(seconds / 60).toFixed(0)} min`;
  return `${(seconds / 3600).toFixed(1)} h`;
}

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
