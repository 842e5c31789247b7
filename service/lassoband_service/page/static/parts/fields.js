// Labelled form controls.
//
// A control is `{ element, value(), set(value) }`, where the value is the one that a request holds,
// or undefined for none. It may also have `accepts(value)`, if there are values it cannot show.

import { h, newId } from "../dom.js";
import { LABELS } from "../labels.js";
import { readNumbers } from "../typed.js";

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

/** Tell the form that a control has changed, where the browser would not. */
export const changed = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

/** A control for a text box or a menu. */
export const textControl = (label, hint, box = input(), ...extras) => ({
  element: field(label, box, hint, extras),
  value: () => box.value || undefined,
  set: (value) => (box.value = value ?? ""),
});

export const menuControl = (label, hint, options) => textControl(label, hint, select(options));

/** One number, or a list if `several` were typed. `rules` are those of `readNumbers`. */
export function numberControl(label, hint, attributes, rules) {
  const box = input(attributes);
  return {
    element: field(label, box, hint),
    value() {
      const found = readNumbers(box.value, label, rules);
      return found.length > 1 ? found : found[0];
    },
    set: (value) => (box.value = [value ?? box.defaultValue].flat().join(", ")),
  };
}

/** `ticked` is the value while the box is ticked. */
export function checkControl(label, ticked = true) {
  const box = checkbox();
  return {
    element: check(label, box),
    value: () => (box.checked ? ticked : undefined),
    set: (value) => (box.checked = value === ticked),
  };
}

/** `controls` is an object of controls, here and below. */
export const elements = (controls) => Object.values(controls).map(({ element }) => element);

export const valuesOf = (controls) =>
  Object.fromEntries(
    Object.entries(controls)
      .map(([name, control]) => [name, control.value()])
      .filter(([, value]) => value !== undefined),
  );

/** Show `values` in the controls, and give back those that none of them can show. */
export function setValues(controls, values) {
  const rest = { ...values };
  for (const [name, control] of Object.entries(controls)) {
    if (name in values && (control.accepts?.(values[name]) ?? true)) {
      control.set(values[name]);
      delete rest[name];
    }
  }
  return rest;
}

/** The fields that both kinds of request have. */
export const commonControls = () => ({
  level: numberControl(LABELS.level, "The coverage of each interval.", { value: "0.95", inputmode: "decimal" }),
  seed: numberControl(
    LABELS.seed,
    "The same seed gives the same numbers.",
    { value: "0", inputmode: "numeric" },
    { whole: true },
  ),
  title: textControl(LABELS.title, "What the list of jobs calls this one.", input({ maxlength: 200 })),
});

/** Free JSON, for what has no control of its own. */
export function furtherFields(example) {
  const label = "Further request fields";
  const box = h("textarea", { rows: 2, class: "code", spellcheck: "false", placeholder: example });
  return {
    element: field(label, box, "A JSON object, laid over the form's request."),
    value() {
      try {
        const parsed = JSON.parse(box.value.trim() || "{}");
        if (parsed?.constructor === Object) return parsed;
        throw new Error("it must be an object in braces");
      } catch (error) {
        throw new Error(`“${label}”: ${error.message}`);
      }
    },
    set: (fields) => (box.value = Object.keys(fields).length ? JSON.stringify(fields) : ""),
  };
}
