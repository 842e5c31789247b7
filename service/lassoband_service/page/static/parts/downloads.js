// The plots and files of the result that is on the screen.

import { call, posting, save } from "../api.js";
import { button } from "../dom.js";

/** A running job moves on, so a partial result is sent back to be drawn, and not fetched again. */
export const plotOf = ({ job, partial, text }, query, signal) =>
  partial
    ? call("render/plot", { query, signal, ...posting(text) })
    : call(`jobs/${job.id}/plot`, { query, signal });

export const csvOf = ({ job, partial, text }, query) =>
  partial
    ? call("render/csv", { query, ...posting(text) })
    : call(`jobs/${job.id}/result`, { query: { ...query, format: "csv" } });

/** `content` gives a Blob. */
export const saveButton = (label, name, content, guard, kind = "save") =>
  button(label, guard(async () => save(name, await content())), kind);

export const resultDownloads = (context, guard) => [
  saveButton("CSV", `${context.job.kind}.csv`, () => csvOf(context), guard),
  saveButton("JSON", `${context.job.kind}.json`, () => new Blob([context.text]), guard),
];
