// Watching a job until it ends.

import { json, pause, persist } from "../api.js";

const FIRST_PAUSE_SECONDS = 0.15;
const GROWTH = 1.04; // a pause is then a small share of the time so far, so progress moves steadily
const PATIENCE_SECONDS = 10; // a frozen service never refuses a call

export const isFinished = (job) => !["queued", "running"].includes(job.state);

/** What a badge says of a job that can no longer be watched because of `error`. */
export const stateAfter = (error) => (error.status === 404 ? "deleted" : "unknown");

/**
 * Ask after a job, ever less often, and give its last state. `onUpdate` gets each state;
 * `onLost` is called while the service is away, which does not end the watch.
 */
export async function follow(id, { longestPause, signal, onUpdate, onLost }) {
  const ask = () =>
    json(`jobs/${id}`, { signal: AbortSignal.any([signal, AbortSignal.timeout(1000 * PATIENCE_SECONDS)]) });
  for (let seconds = FIRST_PAUSE_SECONDS; ; seconds = Math.min(GROWTH * seconds, longestPause)) {
    await pause(seconds);
    const job = await persist(ask, { signal, onLost });
    onUpdate(job);
    if (isFinished(job)) return job;
  }
}
