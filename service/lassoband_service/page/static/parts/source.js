// A stored table, with the file and the options that it was read from.
//
// The service keeps the table and not the file. So other options mean a new upload, which replaces the table.

import { button, errorSlot, fill, h, muted } from "../dom.js";
import { nameOf } from "../format.js";
import { changed } from "./fields.js";
import { describe, discard, filePicker, heldFiles, readOptions, store } from "./files.js";

/** `onRead` gets each table that takes the place of the last. `title` and `again` label the fold and its button. */
export function tableSource({ title = "Reading options", again = "Read the file again", onRead = () => {} }) {
  const errors = errorSlot();
  const summary = h("div", { class: "stack slot" });
  const picker = filePicker(take);
  const options = readOptions({
    title,
    names: () => dataset?.columns ?? [],
    actions: [button(again, readAgain, "small"), button("Choose the file anew", () => picker.click(), "small"), picker],
  });
  let [dataset, file, applied] = [];
  let reading = null; // the latest, until it has succeeded; an earlier one may end later

  const typed = () => JSON.stringify(options.value());
  const isStale = () => Boolean(dataset) && typed() !== applied;

  /** Run `get`, which is given a function that says whether it is still the latest reading. */
  function load(name, get) {
    const mine = (reading = {});
    errors.clear();
    changed(fill(summary, muted(`Reading ${name}…`)));
    mine.settled = get(() => mine === reading).catch((error) => {
      if (mine !== reading) return;
      mine.hasFailed = true;
      fill(summary, dataset && describe(dataset));
      options.element.open ||= error.status === 422; // the message may name one of them
      errors.show(error);
    });
    return mine.settled;
  }

  function show(read, used) {
    [dataset, file, applied, reading] = [read, heldFiles.get(read?.id), used, null];
    errors.clear();
    fill(summary, read && describe(read));
    onRead(read);
    changed(summary);
  }

  /** Show a stored table with its own options, or none. */
  function set(stored) {
    options.set(stored?.read_options ?? {});
    show(stored, typed());
  }

  function take(chosen) {
    file = chosen;
    return load(file.name, async (isLatest) => {
      const [earlier, used] = [dataset, typed()];
      const read = await store(chosen, options.value());
      if (!isLatest()) return discard(read);
      show(read, used);
      if (earlier?.name === read.name) await discard(earlier).catch(errors.show);
    });
  }

  function readAgain() {
    if (file) take(file);
    else picker.click();
  }

  options.element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault(); // Enter would submit a form
    readAgain();
  });
  return {
    summary,
    errors,
    options: options.element,
    dataset: () => dataset,
    take,
    set,
    /** Show the table that `fetch` gives. */
    open: (name, fetch) =>
      load(name, async (isLatest) => {
        const stored = await fetch();
        if (isLatest()) set(stored);
      }),
    /** Wait for the file, and read it again if its options have changed since. */
    async settled() {
      await reading?.settled;
      if (file && (isStale() || reading?.hasFailed)) await take(file);
    },
    /** The table's id, if it stands for the file and the options on the screen. */
    value() {
      if (isStale() && !file) {
        throw new Error(`“${title}” has changed. To apply that, choose “${again}” there and pick ${nameOf(dataset)}.`);
      }
      const isUndone = reading?.hasFailed && dataset && file === heldFiles.get(dataset.id);
      if (isStale() || (reading && !isUndone)) {
        throw new Error(`${file?.name ?? "The table"} has not been read with what “${title}” now says.`);
      }
      return dataset?.id;
    },
  };
}
