// Controls that hold any number of entries: reference levels, interactions, groups, contrasts and rows.

import { button, fill, h, row } from "../dom.js";
import { LABELS, named } from "../labels.js";
import { oneColumn, someColumns } from "./columns.js";
import { changed, field, numberControl, textControl } from "./fields.js";

/** A list that grows. `makeParts` gives the controls of one entry, whose value is a list of theirs. */
function entries(label, hint, noun, makeParts) {
  const list = h("div", { class: "stack slot" });
  const all = new Set();

  function add(values) {
    const parts = makeParts();
    values?.forEach((value, at) => parts[at].set(value));
    const remove = () => {
      all.delete(parts);
      element.remove();
      adder.focus();
      changed(list);
    };
    const remover = button("Remove", remove, "small");
    remover.ariaLabel = `Remove this ${noun}`;
    const element = h("div", { class: "entry" }, parts.map((part) => part.element), remover);
    all.add(parts);
    list.append(element);
    return element;
  }

  function complete(values) {
    if (values.includes(undefined)) throw new Error(`“${label}”: fill in each ${noun}, or remove it.`);
    return values;
  }

  // Enter would submit the form with half of an entry, so it goes on to the next box.
  list.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.defaultPrevented || !event.target.matches("input")) return;
    event.preventDefault();
    const boxes = [...list.querySelectorAll("input")];
    (boxes[boxes.indexOf(event.target) + 1] ?? adder).focus();
  });

  const adder = button(`Add ${noun}`, () => add().querySelector("input").focus(), "small");
  const legend = h("legend", {}, label, hint && h("small", {}, hint));
  return {
    element: h("fieldset", { class: "stack" }, legend, list, row(adder)),
    add,
    value() {
      const typed = [...all].map((parts) => parts.map((part) => part.value()));
      const filled = typed.filter((values) => values.some((value) => value !== undefined));
      return filled.length ? filled.map(complete) : undefined;
    },
    set(given) {
      all.clear();
      fill(list);
      for (const values of given ?? []) add(values);
    },
  };
}

/** Entries of two parts, as an object from the first to the second. */
function namedEntries(label, ...rest) {
  const pairs = entries(label, ...rest);
  return {
    ...pairs,
    value() {
      const found = pairs.value();
      const repeated = found?.find(([name], at) => found.findIndex(([other]) => other === name) < at);
      if (repeated) throw new Error(`“${label}”: ${repeated[0]} is there twice.`);
      return found && Object.fromEntries(found);
    },
    set: (given) => pairs.set(Object.entries(given ?? {})),
  };
}

/** `levels` gives each categorical column's levels, as far as they are known. */
export const referenceLevels = (levels) =>
  namedEntries(LABELS.reference, "The level that a category's others are compared with. For two outcomes, the one coded 0.", "reference level", () => {
    const column = oneColumn("Category", null, () => Object.keys(levels()));
    const own = () => new Map(Object.entries(levels())).get(column.value()) ?? [];
    return [column, oneColumn("Its reference", null, own)];
  });

export const interactions = (names) =>
  entries(LABELS.interactions, "Products of two columns. A * in a name matches any text.", "interaction", () => [
    oneColumn("First column", null, names),
    oneColumn("Second column", null, names),
  ]);

export const groups = (names) =>
  namedEntries(LABELS.groups, "Each is tested for having any effect.", "group", () => [
    textControl("Group name"),
    someColumns("Members", null, names),
  ]);

export const contrasts = (names) =>
  namedEntries(LABELS.contrasts, "Weighted sums of coefficients, such as 1 and −1 for a difference.", "contrast", () => {
    const terms = namedEntries("Terms", null, "term", () => [oneColumn("Column", null, names), numberControl("Weight")]);
    terms.add();
    terms.add();
    return [textControl("Contrast name"), terms];
  });

/** Cells pasted from a spreadsheet. They stay text, for the service to read as it reads a file's. */
export function newRows() {
  const box = h("textarea", { rows: 2, class: "code", spellcheck: "false", wrap: "off" });
  const hint = "Paste cells from a spreadsheet: a line with every predictor's name, then the rows.";
  const keys = (entry) => Object.keys(entry).join("\t");
  return {
    element: field(LABELS.new_rows, box, hint),
    value() {
      const [names, ...rows] = box.value.split("\n").filter((line) => line.trim()).map((line) => line.split("\t"));
      if (!names) return undefined;
      if (!rows.length || rows.some((cells) => cells.length !== names.length)) {
        throw new Error(`${named("new_rows")}: give a line of names, and under it rows of as many cells.`);
      }
      return rows.map((cells) => Object.fromEntries(cells.map((cell, at) => [names[at], cell])));
    },
    // Numbers from another client stay numbers, in the box for further fields.
    accepts: (rows) =>
      rows.length > 0 &&
      rows.every((entry) => !Array.isArray(entry) && keys(entry) === keys(rows[0])) &&
      rows.flatMap(Object.values).every((cell) => typeof cell === "string"),
    set: (rows) => (box.value = [keys(rows[0]), ...rows.map((entry) => Object.values(entry).join("\t"))].join("\n")),
  };
}
