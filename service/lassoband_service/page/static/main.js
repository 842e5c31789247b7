// Shows the view that the address names, so every view has a link that survives a reload.

import { h, problem } from "./dom.js";
import { kept } from "./kept.js";
import { watchKey } from "./key.js";
import { datasetView } from "./views/dataset.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { scanView } from "./views/scan_form.js";
import { startView } from "./views/start.js";
import { studyView } from "./views/study.js";

const ROUTES = [
  [/^#\/datasets\/(?<id>[\w-]+)(\/from\/(?<from>[\w-]+))?$/, "intervals", kept(datasetView)],
  [/^#\/datasets\/(?<id>[\w-]+)\/scan$/, "intervals", kept(scanView)],
  [/^#\/study$/, "study", kept(studyView)],
  [/^#\/jobs$/, "jobs", jobsView],
  [/^#\/jobs\/(?<id>[\w-]+)$/, "jobs", jobView],
  [/^/, "intervals", startView],
];

const main = document.querySelector("main");
let current = new AbortController();

/** A view is `async ({ id, signal }) => element`. The signal aborts when the user leaves it. */
async function show(event) {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  const [pattern, section, view] = ROUTES.find(([route]) => route.test(location.hash));
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  const content = await view({ ...pattern.exec(location.hash).groups, signal }).catch((error) =>
    h("div", { class: "stack" }, h("h1", {}, "This cannot be shown"), problem(error.message)),
  );
  if (signal.aborted) return;
  main.replaceChildren(content);
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · lassoband`;
  if (event) {
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

addEventListener("hashchange", show);
// A dropped file would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
watchKey(show);
show();
