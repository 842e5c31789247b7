// Choosing methods. They and their options come from the service, so a new one needs no change here.

import { fold, h, newId } from "../dom.js";
import { words } from "../format.js";
import { checkbox, elements, field, grid, numberControl, select, setValues, valuesOf } from "./fields.js";

export const methodName = (method) => method.name ?? method;

/** `hidden` names options to leave out. With `grids`, an option may list several values. `one` allows a single method. */
export function methodPicker(methods, { hidden = [], grids = false, one = false } = {}) {
  const group = newId();
  const makeBox = one ? () => h("input", { type: "radio", name: group }) : checkbox;
  const choices = methods.map((method) => methodChoice(method, makeBox(), hidden, grids));
  return {
    element: h("div", { class: "methods" }, elements(choices)),
    value() {
      const chosen = Object.values(valuesOf(choices));
      if (!chosen.length) throw new Error("Choose at least one method.");
      return chosen;
    },
    accepts: (given) =>
      new Set(given.map(methodName)).size === given.length &&
      given.every((own) => choices[methods.findIndex(({ name }) => name === methodName(own))]?.accepts(own)),
    set(given) {
      methods.forEach(({ name }, at) => choices[at].set(given.find((own) => methodName(own) === name)));
    },
  };
}

function methodChoice(method, box, hidden, grids) {
  box.checked = method.default;
  const shown = Object.entries(method.options).filter(([name]) => !hidden.includes(name));
  const options = Object.fromEntries(shown.map(([name, schema]) => [name, optionControl(name, schema, grids)]));
  const folded = shown.length > 0 && fold("Options", grid(elements(options)));
  const use = h("small", { id: newId() }, method.use_when);
  box.setAttribute("aria-label", method.name);
  box.setAttribute("aria-describedby", use.id);
  const text = h("span", {}, h("b", {}, method.name), " ", use);
  return {
    element: h("div", { class: "method" }, h("label", { class: "check", title: method.description }, box, text), folded),
    value() {
      if (!box.checked) return undefined;
      const given = valuesOf(options);
      return Object.keys(given).length ? { name: method.name, ...given } : method.name;
    },
    accepts: (given) =>
      !given.name ||
      Object.entries(given).every(([name, value]) => name === "name" || (name in options && (options[name].accepts?.(value) ?? true))),
    set(given) {
      box.checked = Boolean(given);
      if (!given?.name || !folded) return;
      setValues(options, given);
      folded.open = Object.keys(valuesOf(options)).length > 0;
    },
  };
}

/** A menu where the JSON Schema lists every value, or else a box for numbers. */
function optionControl(option, schema, grids) {
  const name = words(option) === (schema.title?.toLowerCase() ?? words(option)) ? option : `${schema.title}, ${option}`;
  const branches = (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");
  const listed = branches.map((branch) => (branch.type === "boolean" ? [true, false] : branch.enum));
  const usual = [schema.default ?? "default"].flat().join(", ");
  const hint = schema.description?.replaceAll("`", "");
  if (!listed.every(Boolean)) {
    return numberControl(name, hint, { placeholder: usual }, {
      whole: branches.every(({ type }) => type === "integer"),
      several: grids || branches.some(({ type }) => type === "array"),
      words: listed.flat().filter(Boolean),
    });
  }
  const others = listed.flat().filter((value) => value !== schema.default);
  const menu = select([["", usual], ...others.map((value, at) => [at, `${value}`])]);
  return {
    element: field(name, menu, hint),
    value: () => others[menu.value],
    accepts: (value) => !Array.isArray(value),
    set: (value) => (menu.selectedIndex = others.indexOf(value) + 1),
  };
}
