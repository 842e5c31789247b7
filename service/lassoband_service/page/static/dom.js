// Building elements. Strings always become text nodes, so users' names are never read as markup.

import { inPageWords } from "./labels.js";

let lastId = 0;
export const newId = () => `part-${++lastId}`;

const present = (value) => value !== null && value !== undefined && value !== false;

/** An element. `onclick` and the like are listeners; absent attributes and children are skipped. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

export const problem = (message) => h("p", { class: "problem", role: "alert" }, inPageWords(message));

export const warning = (text) => text && h("p", { class: "warning" }, inPageWords(text));

export const muted = (...children) => h("p", { class: "muted" }, children);

export const row = (...children) => h("div", { class: "row" }, children);

export const card = (title, ...children) =>
  h("section", { class: "card stack" }, h("h2", {}, title), children);

export const fold = (title, ...children) =>
  h("details", {}, h("summary", {}, title), h("div", { class: "stack" }, children));

export const notes = (lines) =>
  lines.length > 0 && h("ul", { class: "notes" }, lines.map((line) => h("li", {}, inPageWords(line))));

export const button = (label, onclick, kind) =>
  h("button", { type: "button", class: kind, onclick }, label);

export const badge = (state) => h("span", { class: `badge ${state}` }, state);

/** A list of `[name, text]` pairs. Those without a text are left out. */
export const facts = (pairs) =>
  h("dl", {}, pairs.filter(([, text]) => text).map(([name, text]) => h("div", {}, h("dt", {}, name), h("dd", {}, text))));

/** Copies an element's text. Browsers offer the clipboard only over HTTPS or on this machine. */
export function copyButton(source) {
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(source.textContent);
    fill(copy, "Copied");
    setTimeout(() => fill(copy, "Copy"), 2000);
  }, "small");
  return navigator.clipboard && copy;
}

/** A place for errors. `guard(work)` is a listener that shows them there and ignores repeats. */
export function errorSlot() {
  const element = h("div", { class: "slot" });
  const clear = () => fill(element);
  const show = (error) => fill(element, problem(error.message)).scrollIntoView({ block: "nearest" });
  const guard = (work) => {
    let isBusy = false;
    return async (event) => {
      event?.preventDefault?.();
      if (isBusy) return;
      const control = event?.submitter ?? event?.currentTarget;
      isBusy = true;
      control?.setAttribute("aria-busy", "true");
      clear();
      try {
        await work(event);
      } catch (error) {
        show(error);
      } finally {
        isBusy = false;
        control?.removeAttribute("aria-busy");
      }
    };
  };
  return { element, guard, show, clear };
}
