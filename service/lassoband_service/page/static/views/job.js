// One job: its progress while it runs, then its result.

import { call, json, persist, text } from "../api.js";
import { badge, button, errorSlot, fill, h, muted, problem, row, warning } from "../dom.js";
import { duration, moment, nameOf, titleOf } from "../format.js";
import { forget } from "../kept.js";
import { curlPanel } from "../parts/curl.js";
import { follow, isFinished, stateAfter } from "../parts/follow.js";
import { intervalsResult } from "./intervals_result.js";
import { scanResult } from "./scan_result.js";
import { studyResult } from "./study_result.js";

const KINDS = {
  intervals: { path: "intervals", draw: intervalsResult, again: "New fit", form: (table) => `#/datasets/${table.id}` },
  scan: { path: "scans", draw: scanResult, again: "New scan", form: (table) => `#/datasets/${table.id}/scan` },
  simulation: { path: "simulations", draw: studyResult, again: "New study", form: () => "#/study" },
};

export async function jobView({ id, signal }) {
  const [job, body] = await Promise.all([json(`jobs/${id}`, { signal }), text(`jobs/${id}/request`, { signal })]);
  const request = JSON.parse(body);
  const tables = await tablesOf(request, signal);
  const canRerun = tables.every(Boolean);
  const title = titleOf(job);
  const errors = errorSlot();
  const heading = h("h1", { tabindex: -1 }, title);
  const state = h("p", { class: "row muted", role: "status" });
  const outcome = h("div", { class: "stack slot" });
  let shownState;
  let hasEnded = false;

  const fetchResult = (partial) => text(`jobs/${id}/result`, { query: { partial }, signal });

  function showResult(resultText, partial) {
    const context = { job, request, canRerun, hasEnded, partial, text: resultText, signal };
    const result = JSON.parse(resultText);
    fill(outcome, warning(result.partial), KINDS[job.kind].draw(result, context));
  }

  async function showSoFar() {
    const soFar = await fetchResult(true);
    if (!hasEnded) showResult(soFar, true);
  }

  const progress = progressPanel(
    () => call(`jobs/${id}/cancel`, { method: "POST" }),
    (job.kind !== "intervals" || job.progress.methods.length > 1) && showSoFar,
  );

  function showState(word, finishedAt) {
    if (word === shownState) return;
    shownState = word;
    const took = finishedAt && (new Date(finishedAt) - new Date(job.created_at)) / 1000;
    fill(state, badge(word), moment(job.created_at), took ? ` · ${duration(took)}` : null);
  }

  function onUpdate(now) {
    progress.update(now);
    const done = isFinished(now) ? "" : `${Math.floor(100 * now.progress.fraction)}% · `;
    document.title = `${done}${title} · lassoband`;
    showState(now.state, now.finished_at);
  }

  function onLost() {
    progress.lose();
    showState("unknown");
  }

  async function lastState() {
    try {
      return isFinished(job) ? job : await follow(id, { longestPause: 1, signal, onUpdate, onLost });
    } catch (error) {
      showState(stateAfter(error));
      if (!signal.aborted) document.title = `${title} · lassoband`;
      throw error;
    } finally {
      hasEnded = true;
      if (progress.element.contains(document.activeElement)) heading.focus();
      progress.element.remove();
    }
  }

  async function watch() {
    const last = await lastState();
    const partial = last.state !== "succeeded";
    if (partial) state.after(last.error ? problem(last.error.detail) : muted("This job was cancelled."));
    const waiting = () => fill(outcome, muted("The service is not answering. The result is kept; trying again…"));
    try {
      showResult(await persist(() => fetchResult(partial), { signal, onLost: waiting }), partial);
    } catch (error) {
      fill(outcome);
      if (error.status !== 409) throw error; // 409: no part of the job had finished
    }
  }

  const view = h(
    "div",
    { class: "stack" },
    heading,
    state,
    origin(job, tables),
    progress.element,
    errors.element,
    outcome,
    canRerun && curlPanel(KINDS[job.kind].path, () => body).element,
  );
  onUpdate(job);
  errors.guard(watch)();
  return view;
}

/** The tables that a request names, starting with its predictors. One that is gone is null. */
function tablesOf(request, signal) {
  const { dataset, response_dataset: responses, traits } = request.data ?? request.design ?? {};
  const describe = (id) =>
    json(`datasets/${encodeURIComponent(id)}`, { signal }).catch((error) => (error.status === 404 ? null : { id }));
  return Promise.all([dataset, responses, traits].filter(Boolean).map(describe));
}

/** Links to a job's tables, and to the form with its settings. Inline data have neither. */
function origin(job, tables) {
  const { again, form } = KINDS[job.kind];
  if (tables[0] === null) {
    const link = h("a", { href: `#/from/${job.id}` }, "Use its settings with another table.");
    return muted("This job's table is no longer on the service. It was deleted, or its file was read again. ", link);
  }
  if (!tables.length && job.kind !== "simulation") return null;
  const links = tables.map((table, at) => [
    at > 0 && ", ",
    table ? h("a", { href: `#/datasets/${table.id}` }, nameOf(table)) : "one that is no longer on the service",
  ]);
  const href = `${form(tables[0])}/from/${job.id}`;
  return row(
    h("a", { class: "button small", href, onclick: () => forget(href) }, again),
    links.length > 0 && muted(links.length > 1 ? "Tables: " : "Table: ", links),
  );
}

/** The errors of its buttons go away with it, or as soon as they no longer hold. */
function progressPanel(cancel, showSoFar) {
  const errors = errorSlot();
  const bar = h("progress", { "aria-label": "Progress" });
  const summary = h("p");
  const methods = h("div", { class: "bars slot" });
  const methodBar = ({ label, state, fraction }) => [
    h("span", {}, label),
    h("progress", { "aria-label": label, value: fraction }),
    badge(state),
  ];
  const actions = row(
    button("Cancel", errors.guard(cancel)),
    showSoFar && button("Show results so far", errors.guard(showSoFar)),
  );
  let wasLost = false;
  return {
    element: h("section", { class: "card stack" }, summary, bar, methods, actions, errors.element),
    lose() {
      wasLost = true;
      fill(summary, "The service is not answering. The job is kept; trying again…");
    },
    update({ state, progress }) {
      if (wasLost) errors.clear();
      wasLost = false;
      bar.value = progress.fraction;
      const left = progress.eta_seconds >= 1 ? `, about ${duration(progress.eta_seconds)} left` : "";
      const done = `${Math.floor(100 * progress.fraction)}% done${left}.`;
      fill(
        summary,
        h("b", {}, state === "queued" ? "Waiting for a worker." : done),
        h("span", { class: "muted" }, " You can leave, and come back by this page's link."),
      );
      fill(methods, progress.methods.length > 1 && progress.methods.map(methodBar));
    },
  };
}
