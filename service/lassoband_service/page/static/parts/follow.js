// Watching a job until it ends.

import { json } from "../api.js";

const FIRST_PAUSE_SECONDS = 0.15;

export const isFinished = (job) => !["queued", "running"].includes(job.state);

/**
 * Ask after a job, ever less often, and give its last state. `onUpdate` gets each state;
 * `onLost` is called while the service is away, which does not end the watch.
 */
export async function follow(id, { longestPause, signal, onUpdate, onLost }) {
  for (let pause = FIRST_PAUSE_SECONDS; ; pause = Math.min(1.3 * pause, longestPause)) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * pause));
    try {
      const job = await json(`jobs/${id}`, { signal });
      onUpdate(job);
      if (isFinished(job)) return job;
    } catch (error) {
      if (signal.aborted || (error.status >= 400 && error.status < 500)) throw error;
      onLost?.();
    }
  }
}
