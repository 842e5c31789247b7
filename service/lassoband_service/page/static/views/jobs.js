// The list of jobs.

import { call, json } from "../api.js";
import { badge, button, errorSlot, fill, h, muted, row } from "../dom.js";
import { moment, titleOf } from "../format.js";
import { follow, isFinished, stateAfter } from "../parts/follow.js";

const PAGE = 25;
const REFRESH_SECONDS = 3;

export async function jobsView({ signal }) {
  const errors = errorSlot();
  const list = h("ul", { class: "jobs" });
  const heading = h("h1", { tabindex: -1 }, "Jobs");
  const older = button("Show older jobs", errors.guard(load));
  let cursor;

  async function load() {
    const page = await json("jobs", { query: { limit: PAGE, cursor }, signal });
    list.append(...page.jobs.map(entry));
    cursor = page.next_cursor;
    older.hidden = !cursor;
  }

  function entry(job) {
    const state = h("span", { class: "row" });
    const showState = (now) =>
      fill(state, !isFinished(now) && `${Math.floor(100 * now.progress.fraction)}%`, badge(now.state));

    async function remove() {
      if (!confirm(`Delete “${titleOf(job)}” and its result?`)) return;
      await call(`jobs/${job.id}`, { method: "DELETE" });
      item.remove();
      heading.focus();
    }

    showState(job);
    if (!isFinished(job)) {
      const onLost = () => fill(state, "The service is not answering", badge("unknown"));
      const watch = { longestPause: REFRESH_SECONDS, signal, onUpdate: showState, onLost };
      follow(job.id, watch).catch((error) => fill(state, badge(stateAfter(error))));
    }
    const link = h("a", { href: `#/jobs/${job.id}` }, titleOf(job));
    const item = h(
      "li",
      {},
      h("div", {}, link, h("small", {}, moment(job.created_at))),
      row(state, button("Delete", errors.guard(remove), "small")),
    );
    return item;
  }

  await load();
  return h(
    "div",
    { class: "stack" },
    heading,
    errors.element,
    list.children.length ? list : muted("No jobs yet. ", h("a", { href: "#/" }, "Start with a table.")),
    row(older),
  );
}
