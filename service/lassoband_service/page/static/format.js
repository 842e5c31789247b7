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

export const words = (name) => name.replaceAll("_", " ");

function significant(value, digits) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size >= 1000 && size < 1e6) return value.toFixed(0).replace("-", "−");
  return (size < 1e-3 ? value.toExponential(digits - 1) : value.toPrecision(digits)).replaceAll("-", "−");
}

export const number = (value) => significant(value, 3);

/** Enough to tell an R-hat of 1.006 from 1.01. */
export const finer = (value) => significant(value, 4);

/** An estimate or a bound, to the decimal that resolves its interval. */
export function bound(value, { lower, upper }) {
  if (!(upper > lower)) return number(value);
  const last = Math.floor(Math.log10((upper - lower) / 3)) - 1;
  const largest = Math.max(Math.abs(lower), Math.abs(upper));
  const digits = Math.min(Math.max(Math.floor(Math.log10(largest)) - last, 1), 15);
  const isPlain = last >= -6 && largest < 1e7;
  return (isPlain ? value.toFixed(Math.max(-last, 0)) : value.toExponential(digits)).replaceAll("-", "−");
}

/** A ratio or its bound, with the digits that resolve the interval of its logarithm. */
export const ratio = (value, { lower, upper }) =>
  significant(value, Math.max(3, 2 - Math.floor(Math.log10(Math.max(upper - lower, 1e-13)))));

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
