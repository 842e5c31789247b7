// Labelled form controls, and reading what was typed into them.

import { h, newId } from "../dom.js";

export const input = (attributes) => h("input", { autocomplete: "off", ...attributes });

/** Options are values, or pairs of a value and its label. */
export const select = (options, attributes) =>
  h(
    "select",
    attributes,
    options.map((option) => {
      const [value, label] = Array.isArray(option) ? option : [option, option];
      return h("option", { value }, label);
    }),
  );

export function field(label, control, hint, ...extras) {
  control.id = newId();
  const note = hint && h("small", { id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  const caption = h("label", { for: control.id }, label);
  return h("div", { class: "field" }, caption, control, extras, note);
}

export const checkbox = () => h("input", { type: "checkbox" });

export const check = (label, control) => h("label", { class: "check" }, control, label);

export const grid = (...fields) => h("div", { class: "grid" }, fields);

/** Values between commas or spaces. What no double holds stays text, for the service to judge. */
export const values = (text) =>
  text
    .replaceAll("−", "-")
    .split(/[,\s]+/)
    .filter(Boolean)
    .map((part) => (Math.abs(Number(part)) <= Number.MAX_SAFE_INTEGER ? Number(part) : part));

/** One value, a list of several, or undefined for none. */
export function typed(control) {
  const found = values(control.value);
  return found.length > 1 ? found : found[0];
}

/** The level, the seed and free JSON, which both kinds of request have. */
export function commonFields(example) {
  const level = input({ value: "0.95", inputmode: "decimal" });
  const seed = input({ value: "0", inputmode: "numeric" });
  const further = h("textarea", { rows: 2, class: "code", spellcheck: "false", placeholder: example });
  return {
    level: field("Level", level, "The coverage of each interval."),
    seed: field("Seed", seed, "The same seed gives the same numbers."),
    further: field("Further request fields", further, "A JSON object, laid over the form's request."),
    value: () => ({ level: typed(level), seed: typed(seed), ...parseObject(further.value) }),
  };
}

function parseObject(text) {
  try {
    const parsed = JSON.parse(text.trim() || "{}");
    if (parsed?.constructor === Object) return parsed;
    throw new Error("it must be an object in braces");
  } catch (error) {
    throw new Error(`Further request fields: ${error.message}`);
  }
}
