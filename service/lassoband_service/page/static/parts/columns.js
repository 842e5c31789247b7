// Choosing columns by name. Only the first matches are offered, so 100,000 columns stay quick.

import { fill, h, newId } from "../dom.js";
import { count } from "../format.js";
import { changed, field, input, textControl } from "./fields.js";

const MOST_OFFERED = 50;
const MOST_CHIPS = 30;

/** `names` is a function, since a table of traits can add columns later. */
function suggesting(names, attributes) {
  const list = h("datalist", { id: newId() });
  const box = input({ list: list.id, spellcheck: "false", ...attributes });
  const offer = () => {
    const text = box.value.toLowerCase();
    const matches = names().filter((name) => name.toLowerCase().includes(text));
    fill(list, matches.slice(0, MOST_OFFERED).map((value) => h("option", { value })));
  };
  for (const type of ["focus", "input"]) box.addEventListener(type, offer);
  return { box, list };
}

export function oneColumn(label, hint, names, attributes = {}) {
  const { box, list } = suggesting(names, attributes);
  return textControl(label, hint, box, list);
}

/** The names in a row or a column of a spreadsheet, or between commas or spaces. */
function split(text, names) {
  const known = new Set(names);
  const parts = (whole, between) => whole.split(between).map((name) => name.trim()).filter(Boolean);
  return parts(text, /[\r\n\t]/).flatMap((cell) => {
    if (known.has(cell)) return [cell];
    const words = parts(cell, /\s/);
    return words.every((word) => known.has(word)) ? words : parts(cell, ",");
  });
}

/** Enter, a pick from the list, or a paste of several cells adds names. */
export function someColumns(label, hint, names) {
  const { box, list } = suggesting(names, { placeholder: "Type or paste names" });
  const chips = h("ul", { class: "chips" });
  let chosen = [];

  const withTyped = (text) => [...new Set([...chosen, ...(text ? split(text, names()) : [])])];

  function show(all) {
    chosen = all;
    const chip = (text, gone) => {
      const remove = () => {
        box.focus();
        show(chosen.filter((name) => !gone.has(name)));
      };
      return h("li", {}, h("button", { type: "button", "aria-label": `Remove ${text}`, onclick: remove }, text));
    };
    const rest = chosen.slice(MOST_CHIPS);
    fill(
      chips,
      chosen.slice(0, MOST_CHIPS).map((name) => chip(name, new Set([name]))),
      rest.length > 0 && chip(`${count(rest.length)} more`, new Set(rest)),
    );
    changed(chips);
  }

  function add(text = box.value) {
    box.value = "";
    show(withTyped(text));
  }

  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !box.value) return;
    event.preventDefault();
    add();
  });
  box.addEventListener("input", ({ inputType }) => {
    if (inputType === undefined || inputType === "insertReplacementText") add();
  });
  // A text box would turn the line breaks of a pasted column into spaces.
  box.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    if (!/[\r\n\t]/.test(text)) return;
    event.preventDefault();
    add(`${box.value.slice(0, box.selectionStart)}\n${text}\n${box.value.slice(box.selectionEnd)}`);
  });
  return {
    element: field(label, box, hint, list, chips),
    value() {
      const all = withTyped(box.value);
      return all.length ? all : undefined;
    },
    set: (given) => show([given ?? []].flat()),
  };
}
