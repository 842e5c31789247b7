// A job's plot, drawn by the service at the width it has on the screen.

import { persist, save } from "../api.js";
import { button, errorSlot, fill, h, muted, problem, row } from "../dom.js";
import { plotOf } from "./downloads.js";
import { select } from "./fields.js";

const [NARROWEST, WIDEST] = [280, 2400];

/** `kinds` are pairs of a kind, which the lead of a signal may follow, and its label. `tops` are the numbers of rows on offer. */
export function plotPanel(context, kinds, tops = [], firstTop = "") {
  const { signal } = context;
  const errors = errorSlot();
  const frame = h("div", { class: "plot" });
  const kind = select(kinds, { "aria-label": "Plot", onchange: draw, hidden: kinds.length < 2 });
  const top = select(
    tops.map((size) => [size, `Leading ${size}`]),
    { "aria-label": "Coefficients in the plot", onchange: draw, hidden: tops.length < 2 },
  );
  top.value = firstTop;
  const query = () => {
    const [, name, lead] = kind.value.match(/^(\S*) ?(.*)$/s);
    return { kind: name, signal: lead || null, top: top.value || null };
  };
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
    const onLost = () => fill(frame, muted("The service is not answering; trying again…"));
    const fetchSvg = () => plotOf(context, { ...query(), format: "svg", width }, signal);
    const src = URL.createObjectURL(await persist(fetchSvg, { signal, onLost }));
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
    const saveAs = async () => save(`${kind.value}.${format}`, await plotOf(context, { ...query(), format }));
    return button(format.toUpperCase(), errors.guard(saveAs), "small save");
  });
  return [h("div", { class: "row spread" }, row(kind, top), row(saves)), errors.element, frame];
}
