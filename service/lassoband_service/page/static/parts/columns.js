// Choosing columns by name. Only the first matches are offered, so 100,000 columns stay quick.

import { fill, h, newId } from "../dom.js";
import { field, input } from "./fields.js";

const MOST_OFFERED = 50;

/** `names` is a function, since a table of traits can add columns later. */
function suggesting(names, attributes) {
  const list = h("datalist", { id: newId() });
  const control = input({ list: list.id, spellcheck: "false", ...attributes });
  const offer = () => {
    const text = control.value.toLowerCase();
    const matches = names().filter((name) => name.toLowerCase().includes(text));
    fill(list, matches.slice(0, MOST_OFFERED).map((value) => h("option", { value })));
  };
  for (const type of ["focus", "input"]) control.addEventListener(type, offer);
  return { control, list };
}

export function oneColumn(label, hint, names, attributes = {}) {
  const { control, list } = suggesting(names, attributes);
  return { element: field(label, control, hint, list), value: () => control.value || undefined };
}

/** Enter, or a pick from the list, adds a name. Pasted text may hold several, between commas. */
export function someColumns(label, hint, names) {
  const { control, list } = suggesting(names, { placeholder: "Type a name, then Enter" });
  const chips = h("ul", { class: "chips" });
  const chosen = new Set();

  function pending() {
    const text = control.value;
    if (names().includes(text)) return [text];
    return text.split(/[,\t]/).map((name) => name.trim()).filter(Boolean);
  }

  function add() {
    for (const name of pending()) chosen.add(name);
    control.value = "";
    draw();
  }

  function remove(name) {
    chosen.delete(name);
    control.focus();
    draw();
  }

  function draw() {
    const chip = (name) =>
      h(
        "button",
        { type: "button", "aria-label": `Remove ${name}`, onclick: () => remove(name) },
        name,
      );
    fill(chips, [...chosen].map((name) => h("li", {}, chip(name))));
    chips.dispatchEvent(new Event("input", { bubbles: true }));
  }

  control.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !control.value) return;
    event.preventDefault();
    add();
  });
  control.addEventListener("input", ({ inputType }) => {
    if (inputType === undefined || inputType === "insertReplacementText") add();
  });
  return {
    element: field(label, control, hint, list, chips),
    value() {
      const all = [...new Set([...chosen, ...pending()])];
      return all.length ? all : undefined;
    },
  };
}
