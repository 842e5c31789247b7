// One job: its progress while it runs, then its result.

import { call, download, json } from "../api.js";
import { badge, button, errorSlot, fill, h, muted, problem, row } from "../dom.js";
import { duration, moment } from "../format.js";
import { curlCall, curlPanel } from "../parts/curl.js";
import { follow, isFinished } from "../parts/follow.js";
import { intervalsResult } from "./intervals_result.js";
import { studyResult } from "./study_result.js";

const KINDS = {
  intervals: { path: "intervals", draw: intervalsResult },
  simulation: { path: "simulations", draw: studyResult },
};
const LONGEST_SHOWN_BODY = 4000;

export async function jobView({ id, signal }) {
  const [job, body] = await Promise.all([
    json(`jobs/${id}`, { signal }),
    call(`jobs/${id}/request`, { signal }).then((response) => response.text()),
  ]);
  const errors = errorSlot();
  const heading = h("h1", { tabindex: -1 }, job.title);
  const state = h("p", { class: "row muted", role: "status" });
  const outcome = h("div", { class: "stack slot" });
  let shownState;
  let latest = 0;

  async function showResult(partial) {
    const mine = ++latest;
    const result = await json(`jobs/${id}/result`, { query: { partial }, signal });
    if (mine !== latest) return;
    const context = { job, partial, signal, request: JSON.parse(body) };
    fill(outcome, KINDS[job.kind].draw(result, context));
  }

  const progress = progressPanel(
    button("Cancel", errors.guard(() => call(`jobs/${id}/cancel`, { method: "POST" }))),
    (job.kind === "simulation" || job.progress.methods.length > 1) &&
      button("Show results so far", errors.guard(() => showResult(true))),
  );

  function onUpdate(now) {
    progress.update(now);
    const done = isFinished(now) ? "" : `${Math.floor(100 * now.progress.fraction)}% · `;
    document.title = `${done}${job.title} · lassoband`;
    if (now.state === shownState) return;
    shownState = now.state;
    const took = now.finished_at && (new Date(now.finished_at) - new Date(now.created_at)) / 1000;
    fill(state, badge(now.state), moment(now.created_at), took && ` · ${duration(took)}`);
  }

  async function watch() {
    const last = isFinished(job)
      ? job
      : await follow(id, { longestPause: 1, signal, onUpdate, onLost: progress.lose });
    if (progress.element.contains(document.activeElement)) heading.focus();
    progress.element.remove();
    if (last.state === "succeeded") return showResult(false);
    state.after(last.error ? problem(last.error.detail) : muted("This job was cancelled."));
    return showResult(true).catch((error) => {
      if (error.status !== 409) throw error; // 409: no part of the job had finished
    });
  }

  const view = h(
    "div",
    { class: "stack" },
    heading,
    state,
    progress.element,
    errors.element,
    outcome,
    curlOf(job, body, errors.guard),
  );
  onUpdate(job);
  errors.guard(watch)();
  return view;
}

function progressPanel(...actions) {
  const bar = h("progress", { "aria-label": "Progress" });
  const summary = h("p");
  const methods = h("div", { class: "bars slot" });
  const methodBar = ({ label, state, fraction }) => [
    h("span", {}, label),
    h("progress", { "aria-label": label, value: fraction }),
    badge(state),
  ];
  return {
    element: h("section", { class: "card stack" }, summary, bar, methods, row(actions)),
    lose: () => fill(summary, "The service is not answering. The job is kept; trying again…"),
    update({ state, progress }) {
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
  const save = guard(() => download("request.json", `jobs/${job.id}/request`));
  const command = () => curlCall(KINDS[job.kind].path, isLong ? "@request.json" : body);
  return curlPanel(command, isLong && button("request.json", save, "small save")).element;
}
