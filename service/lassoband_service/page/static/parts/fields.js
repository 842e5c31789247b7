// Labelled form controls.
//
// A control is `{ element, value(), set(value) }`, where the value is the one that a request holds,
// or undefined for none. It may also have `accepts(value)`, if there are values it cannot show.

import { h, newId } from "../dom.js";
import { percent } from "../format.js";
import { LABELS, named } from "../labels.js";
import { MISSING } from "../roles.js";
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

/** A box for each thing that can be done about missing values. At most one is ticked. */
export function missingControl() {
  const labels = { drop_rows: LABELS.missing, impute: LABELS.impute };
  const choices = MISSING.filter((value) => value in labels).map((value) => checkControl(labels[value], value));
  const set = (value) => choices.forEach((choice) => choice.set(value));
  for (const choice of choices) choice.element.addEventListener("input", () => set(choice.value()));
  return {
    element: h("div", { class: "row apart" }, elements(choices)),
    value: () => choices.map((choice) => choice.value()).find(Boolean),
    accepts: (value) => value in labels,
    set,
  };
}

/** Takes 95 for 95%. A share below a half is more likely a significance level, so it needs its % sign. */
function levelControl() {
  const box = input({ value: "0.95", inputmode: "decimal" });
  return {
    element: field(LABELS.level, box, "The coverage of each interval, such as 0.95 or 95%."),
    value() {
      const [level] = readNumbers(box.value, LABELS.level);
      if (box.value.includes("%") || level === undefined) return level;
      if (level >= 50 && level < 100) return Number((level / 100).toPrecision(15));
      if (level > 0 && level < 0.5) {
        throw new Error(
          `${named("level")}: did you mean ${percent(1 - level)}? That goes with a significance level of ${level}. ` +
            `For intervals that cover only ${percent(level)} of the time, write ${percent(level)}.`,
        );
      }
      return level;
    },
    set: (level) => (box.value = level < 0.5 ? percent(level) : level),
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
  level: levelControl(),
  seed: numberControl(
    LABELS.seed,
    "The same seed gives the same numbers.",
    { value: "0", inputmode: "numeric" },
    { whole: true },
  ),
  title: titleControl(),
});

function titleControl() {
  const control = textControl(LABELS.title, "What the list of jobs calls this one.", input({ maxlength: 200 }));
  return { ...control, value: () => control.value()?.trim() || undefined };
}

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
