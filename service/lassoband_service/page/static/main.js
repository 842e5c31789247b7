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
import { tablesView } from "./views/tables.js";

// A form's address may end with the job whose settings it starts from.
const route = (path) => new RegExp(`^#${path}(/from/(?<from>[\\w-]+))?$`);
const ROUTES = [
  [route("/datasets/(?<id>[\\w-]+)"), "intervals", kept(datasetView)],
  [route("/datasets/(?<id>[\\w-]+)/scan"), "intervals", kept(scanView)],
  [route("/study"), "study", kept(studyView)],
  [route("/tables"), "tables", tablesView],
  [route("/jobs"), "jobs", jobsView],
  [route("/jobs/(?<id>[\\w-]+)"), "jobs", jobView],
  [/^(#\/from\/(?<from>[\w-]+)$)?/, "intervals", startView],
];
const DROP_ELSEWHERE =
  "For a new table, drop it on the first page. A second table goes into its dashed box, under “More settings”.";

const main = document.querySelector("main");
let current = new AbortController();

/** A view is `async ({ id, signal }) => element`. The signal aborts when the user leaves it. */
async function show(event) {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  const [pattern, section, view] = ROUTES.find(([own]) => own.test(location.hash));
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  main.replaceChildren(h("p", { class: "muted loading" }, "Loading…"));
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
// A file that no part of the view takes would otherwise replace the page.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  main.querySelector(":scope > .problem")?.remove();
  const [file] = event.dataTransfer.files;
  if (file && !event.defaultPrevented) {
    main.prepend(problem(`${file.name} was not read. ${DROP_ELSEWHERE}`));
    scrollTo(0, 0);
  }
  event.preventDefault();
});
watchKey(show);
show();
