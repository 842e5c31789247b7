// One job: its progress while it runs, then its result.

import { call, json, persist, text } from "../api.js";
import { badge, button, errorSlot, fill, h, muted, problem, row } from "../dom.js";
import { duration, moment } from "../format.js";
import { curlCall, curlPanel } from "../parts/curl.js";
import { saveButton } from "../parts/downloads.js";
import { follow, isFinished, stateAfter } from "../parts/follow.js";
import { intervalsResult } from "./intervals_result.js";
import { scanResult } from "./scan_result.js";
import { studyResult } from "./study_result.js";

const KINDS = {
  intervals: { path: "intervals", draw: intervalsResult },
  scan: { path: "scans", draw: scanResult },
  simulation: { path: "simulations", draw: studyResult },
};
const LONGEST_SHOWN_BODY = 4000;
const TABLE_IS_GONE = "This job's table is no longer on the service. To run it again, upload the file again.";

export async function jobView({ id, signal }) {
  const [job, body] = await Promise.all([json(`jobs/${id}`, { signal }), text(`jobs/${id}/request`, { signal })]);
  const request = JSON.parse(body);
  const canRerun = await hasItsTables(request, signal);
  const errors = errorSlot();
  const heading = h("h1", { tabindex: -1 }, job.title);
  const state = h("p", { class: "row muted", role: "status" });
  const outcome = h("div", { class: "stack slot" });
  let shownState;
  let hasEnded = false;

  const fetchResult = (partial) => text(`jobs/${id}/result`, { query: { partial }, signal });

  function showResult(resultText, partial) {
    const context = { job, request, canRerun, partial, text: resultText, signal };
    fill(outcome, KINDS[job.kind].draw(JSON.parse(resultText), context));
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
    document.title = `${done}${job.title} · lassoband`;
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
      if (!signal.aborted) document.title = `${job.title} · lassoband`;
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
    progress.element,
    errors.element,
    outcome,
    canRerun ? curlOf(job, body, errors.guard) : muted(TABLE_IS_GONE),
  );
  onUpdate(job);
  errors.guard(watch)();
  return view;
}

/** Whether the tables that a request names, if any, are still on the service. */
async function hasItsTables(request, signal) {
  const { dataset, response_dataset: responses, traits } = request.data ?? request.design ?? {};
  const asked = [dataset, responses, traits].filter(Boolean).map((id) => call(`datasets/${encodeURIComponent(id)}`, { signal }));
  return (await Promise.allSettled(asked)).every(({ reason }) => reason?.status !== 404);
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

/** A long request, such as one with inline data, is offered as a file. */
function curlOf(job, body, guard) {
  const isLong = body.length > LONGEST_SHOWN_BODY;
  const saver = saveButton("request.json", "request.json", () => new Blob([body]), guard, "small save");
  const command = () => curlCall(KINDS[job.kind].path, isLong ? "@request.json" : body);
  return curlPanel(command, isLong && saver).element;
}
