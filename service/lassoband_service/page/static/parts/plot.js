// A job's plot, drawn by the service at the width it has on the screen.

import { call, download } from "../api.js";
import { button, errorSlot, fill, h, problem, row } from "../dom.js";
import { select } from "./fields.js";

const [NARROWEST, WIDEST] = [280, 2400];

/** `kinds` are pairs of a kind and its label; `tops` are the numbers of rows on offer. */
export function plotPanel({ job, partial, signal }, kinds, tops = [], firstTop = "") {
  const path = `jobs/${job.id}/plot`;
  const errors = errorSlot();
  const frame = h("div", { class: "plot" });
  const kind = select(kinds, { "aria-label": "Plot", onchange: draw, hidden: kinds.length < 2 });
  const top = select(
    tops.map((size) => [size, `Leading ${size}`]),
    { "aria-label": "Coefficients in the plot", onchange: draw, hidden: tops.length < 2 },
  );
  top.value = firstTop;
  const query = () => ({ kind: kind.value, top: top.value, partial });
  let latest = 0;
  let width = 0;
  let timer;

  async function draw() {
    const mine = ++latest;
    frame.ariaBusy = true;
    const content = await picture().catch((error) => problem(error.message));
    if (mine !== latest) return;
    fill(frame, content).ariaBusy = null;
  }

  async function picture() {
    const response = await call(path, { query: { ...query(), format: "svg", width }, signal });
    const src = URL.createObjectURL(await response.blob());
    signal.addEventListener("abort", () => URL.revokeObjectURL(src));
    return h("img", { src, alt: `${kind.selectedOptions[0].text}. The table has the numbers.` });
  }

  const observer = new ResizeObserver(() => {
    const room = Math.min(Math.max(frame.clientWidth, NARROWEST), WIDEST);
    if (!frame.isConnected || Math.abs(room - width) < 24) return;
    clearTimeout(timer);
    timer = setTimeout(draw, width ? 300 : 0);
    width = room;
  });
  observer.observe(frame);
  signal.addEventListener("abort", () => observer.disconnect());

  const saves = ["svg", "png"].map((format) => {
    const save = () => download(`${kind.value}.${format}`, path, { ...query(), format });
    return button(format.toUpperCase(), errors.guard(save), "small save");
  });
  return [h("div", { class: "row spread" }, row(kind, top), row(saves)), errors.element, frame];
}
