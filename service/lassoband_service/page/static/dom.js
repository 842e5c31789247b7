// Building elements. Strings always become text nodes, so users' names are never read as markup.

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

export const problem = (message) => h("p", { class: "problem", role: "alert" }, message);

export const muted = (...children) => h("p", { class: "muted" }, children);

export const row = (...children) => h("div", { class: "row" }, children);

export const card = (title, ...children) =>
  h("section", { class: "card stack" }, h("h2", {}, title), children);

export const fold = (title, ...children) =>
  h("details", {}, h("summary", {}, title), h("div", { class: "stack" }, children));

export const notes = (lines) =>
  lines.length > 0 && h("ul", { class: "notes" }, lines.map((line) => h("li", {}, line)));

export const button = (label, onclick, kind) =>
  h("button", { type: "button", class: kind, onclick }, label);

export const badge = (state) => h("span", { class: `badge ${state}` }, state);

/** A place for errors. `guard(work)` is a listener that shows them there and ignores repeats. */
export function errorSlot() {
  const element = h("div", { class: "slot" });
  const guard = (work) => {
    let isBusy = false;
    return async (event) => {
      event?.preventDefault?.();
      if (isBusy) return;
      const control = event?.submitter ?? event?.currentTarget;
      isBusy = true;
      control?.setAttribute("aria-busy", "true");
      fill(element);
      try {
        await work(event);
      } catch (error) {
        fill(element, problem(error.message)).scrollIntoView({ block: "nearest" });
      } finally {
        isBusy = false;
        control?.removeAttribute("aria-busy");
      }
    };
  };
  return { element, guard };
}
