// Choosing methods. They and their options come from the service, so a new one needs no change here.

import { fold, h } from "../dom.js";
import { checkbox, field, grid, input, select, typed } from "./fields.js";

/** `hidden` names options to leave out. */
export function methodPicker(methods, hidden = []) {
  const choices = methods.map((method) => methodChoice(method, hidden));
  return {
    element: h("div", { class: "methods" }, choices.map((choice) => choice.element)),
    value() {
      const chosen = choices.filter(({ box }) => box.checked).map((choice) => choice.value());
      if (!chosen.length) throw new Error("Choose at least one method.");
      return chosen;
    },
  };
}

function methodChoice(method, hidden) {
  const box = checkbox();
  box.checked = method.default;
  const options = Object.entries(method.options)
    .filter(([name]) => !hidden.includes(name))
    .map(([name, schema]) => optionField(name, schema));
  const text = h("span", {}, h("b", {}, method.name), " ", h("small", {}, method.use_when));
  return {
    box,
    element: h(
      "div",
      { class: "method" },
      h("label", { class: "check", title: method.description }, box, text),
      options.length > 0 && fold("Options", grid(options.map((option) => option.element))),
    ),
    value() {
      const given = options.map((option) => option.entry()).filter(([, v]) => v !== undefined);
      return given.length ? { name: method.name, ...Object.fromEntries(given) } : method.name;
    },
  };
}

/** A menu where the JSON Schema lists every value, or else a text box. */
function optionField(name, schema) {
  const branches = (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");
  const listed = branches.map((branch) => (branch.type === "boolean" ? [true, false] : branch.enum));
  const usual = schema.default ?? "default";
  const others = listed.flat().filter((value) => value !== schema.default);
  const isMenu = listed.every(Boolean);
  const control = isMenu
    ? select([["", `${usual}`], ...others.map((value, at) => [at, `${value}`])])
    : input({ placeholder: usual });
  return {
    element: field(name, control, schema.description?.replaceAll("`", "")),
    entry: () => [name, isMenu ? others[control.value] : typed(control)],
  };
}
