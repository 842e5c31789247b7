// A second table, joined on the row labels.

import { json } from "../api.js";
import { button, fill, h, row } from "../dom.js";
import { nameOf } from "../format.js";
import { LABELS } from "../labels.js";
import { field } from "./fields.js";
import { onDrop } from "./files.js";
import { tableSource } from "./source.js";

export const traitsControl = () =>
  secondTable(
    LABELS.traits,
    "the traits",
    "Choose or drop a second table, which is joined on the row labels. It may hold the response.",
  );

/** `contents` is what its buttons call it, such as "the traits". */
export function secondTable(label, contents, hint) {
  const heading = h("h3", { class: "slot" });
  const source = tableSource({
    title: `How to read ${contents}`,
    again: "Read them again",
    onRead: (dataset) => fill(heading, dataset && nameOf(dataset)),
  });
  const offer = (isChosen) => (source.options.hidden = remover.hidden = !isChosen);

  function take(file) {
    picker.value = ""; // so that the same file can be chosen again
    if (!file) return;
    offer(true);
    source.take(file);
  }

  function set(id) {
    offer(id);
    if (id) source.open(contents, () => json(`datasets/${encodeURIComponent(id)}`));
    else source.set();
  }

  const picker = h("input", { type: "file", onchange: () => take(picker.files[0]) });
  const remover = row(button(`Remove ${contents}`, () => set(), "small"));
  const zone = field(label, picker, hint);
  zone.classList.add("zone");
  onDrop(zone, zone, take, source.errors);
  set();
  const { dataset, settled, value } = source;
  return { element: [zone, source.errors.element, heading, source.summary, source.options, remover], dataset, settled, value, set };
}
