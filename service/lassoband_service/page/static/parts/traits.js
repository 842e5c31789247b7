// A second table, joined on the row labels.

import { json, upload } from "../api.js";
import { button, errorSlot, fill, h, muted, row } from "../dom.js";
import { LABELS } from "../labels.js";
import { changed, field } from "./fields.js";
import { describe, nameOf, onDrop, readOptions } from "./files.js";

export const traitsControl = () =>
  secondTable(
    LABELS.traits,
    "the traits",
    "Choose or drop a second table, which is joined on the row labels. It may hold the response.",
  );

/** `contents` is what its buttons call it, such as "the traits". */
export function secondTable(label, contents, hint) {
  const errors = errorSlot();
  const summary = h("div", { class: "stack slot" });
  // The latest choice, and its `dataset` once that is read. An earlier upload may end later.
  let choice = null;

  function choose(name, load) {
    const mine = (choice = load && {});
    errors.clear();
    options.element.hidden = !picker.files.length;
    remover.hidden = !mine;
    fill(summary, mine && muted(`Reading ${name}…`));
    changed(summary);
    if (!mine) return;
    mine.settled = load().then(
      (dataset) => {
        mine.dataset = dataset;
        if (mine === choice) changed(fill(summary, h("h3", {}, nameOf(dataset)), describe(dataset)));
      },
      (error) => {
        if (mine !== choice) return;
        fill(summary);
        errors.show(error);
      },
    );
  }

  function read() {
    const [file] = picker.files;
    choose(file?.name, file && (async () => upload(file, options.value())));
  }

  function take(file) {
    const held = new DataTransfer();
    if (file) held.items.add(file);
    picker.files = held.files;
    read();
  }

  const picker = h("input", { type: "file", onchange: read });
  const remover = row(button(`Remove ${contents}`, () => take(null), "small"));
  const options = readOptions({
    action: button("Read them again", read, "small"),
    title: `How to read ${contents}`,
    names: () => choice?.dataset?.columns ?? [],
  });
  options.element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault(); // Enter would submit the form
    read();
  });
  const zone = field(label, picker, hint);
  zone.classList.add("zone");
  onDrop(zone, zone, take);
  choose();
  return {
    element: [zone, errors.element, summary, options.element, remover],
    dataset: () => choice?.dataset,
    settled: () => choice?.settled,
    value() {
      if (choice && !choice.dataset) throw new Error(`The ${label.toLowerCase()} have not been read.`);
      return choice?.dataset.id;
    },
    set: (id) => choose(contents, id && (() => json(`datasets/${encodeURIComponent(id)}`))),
  };
}
