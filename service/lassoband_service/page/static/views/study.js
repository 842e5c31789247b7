// The form for a simulation study.

import { json } from "../api.js";
import { card, fold, h, muted } from "../dom.js";
import { LABELS, MODEL_CHOICES } from "../labels.js";
import { someColumns } from "../parts/columns.js";
import { NOT_IN_STUDIES } from "../parts/coverage_check.js";
import { changed, checkControl, commonControls, elements, field, furtherFields, grid, menuControl, numberControl, select, setValues, valuesOf } from "../parts/fields.js";
import { methodPicker } from "../parts/methods.js";
import { requestForm } from "../parts/request_form.js";
import { readNumbers } from "../typed.js";

const PRESETS = [
  ["", "Your own"],
  ["coverage_grid", "coverage_grid: 24 designs, four methods"],
  ["power_grid", "power_grid: the de-sparsified lasso's penalty"],
];
const COVARIANCES = [["ar1", "AR(1)"], ["compound", "Compound symmetry"]];
const NOISES = [["normal", "Normal"], ["t", "Student t, 3 df"], ["heteroscedastic", "Unequal variances"]];
const ORACLE = {
  name: "oracle",
  use_when: "The yardstick: a fit of the true predictors.",
  options: {},
};

/** With `from`, the form starts from that job's settings. */
export async function studyView({ from }) {
  const [{ methods }, settings] = await Promise.all([json("methods"), from && json(`jobs/${from}/request`)]);
  const picker = methodPicker([...methods, ORACLE], { hidden: NOT_IN_STUDIES, grids: true });
  const design = designFields();
  const common = commonControls();
  const further = furtherFields('{"report": 50}');
  const replicates = numberControl(
    LABELS.replicates,
    "Simulated data sets per cell. A verdict takes about 200.",
    { value: "200", inputmode: "numeric" },
    { whole: true },
  );
  const own = h("div", { class: "stack" }, design.element, card("Methods", picker.element));
  const preset = select(PRESETS, { oninput: () => (own.hidden = Boolean(preset.value)) });

  const request = () => ({
    ...(preset.value ? { preset: preset.value } : { ...(!design.element.hidden && design.value()), methods: picker.value() }),
    ...valuesOf({ replicates, ...common }),
    ...further.value(),
  });

  const more = fold("More settings", grid(elements(common)), further.element);
  const study = card("Study", grid(field(LABELS.preset, preset), replicates.element), more);
  const form = requestForm({ path: "simulations", request, label: "Run the study", sections: [study, own] });

  /** A design that the controls cannot show, such as a table or a list of designs, stays as JSON. */
  function set({ title, preset: name, ...fields }) {
    const rest = setValues({ replicates, ...common, methods: picker }, { replicates: 500, ...fields });
    design.element.hidden = !design.accepts(rest);
    preset.parentElement.hidden = design.element.hidden;
    further.set(design.element.hidden ? rest : design.set(rest));
    more.open = Object.keys(further.value()).length > 0;
    changed(form);
  }

  if (settings) set(settings);
  const table = settings?.design.dataset;
  const introduction = table
    ? ["This study runs on your table. To change its columns, use ", h("a", { href: `#/datasets/${encodeURIComponent(table)}/from/${from}` }, "the table's form"), " and choose Check coverage."]
    : ["See how often each method covers known coefficients. For your own predictors, ", h("a", { href: "#/" }, "upload them"), " and choose Check coverage."];
  return h("div", { class: "stack" }, h("h1", {}, "Simulation study"), muted(introduction), form);
}

function designFields() {
  const numbers = (name, value, whole) => numberControl(LABELS[name], null, { value }, { several: true, whole });
  const sizes = { n: numbers("n", "100", true), p: numbers("p", "200", true), rho: numbers("rho", "0, 0.9") };
  const covariance = menuControl(LABELS.covariance, null, COVARIANCES);
  const model = menuControl(LABELS.model, null, MODEL_CHOICES);
  const noises = {
    linear: {
      distribution: menuControl(LABELS.distribution, null, NOISES),
      sigma: numbers("sigma", "1"),
      background: numberControl(LABELS.background, "The share of the variance from many small effects.", { placeholder: "0" }),
    },
    logistic: {},
    poisson: { dispersion: numberControl(LABELS.dispersion, "The variance is μ + αμ².", { value: "0" }) },
    cox: { censoring: numberControl(LABELS.censoring, null, { value: "0.3" }) },
  };
  const drawing = grid();
  const showNoise = () => drawing.replaceChildren(covariance.element, ...elements(noises[model.value()]));
  model.element.addEventListener("input", showNoise);
  showNoise();
  const treatments = someColumns(LABELS.treatments, "Such as x1. Only they are then scored.", () => []);
  const beta = h("textarea", { rows: 2 }, "5, -4, 3, -2, 1");
  const fixed = checkControl("Draw the predictors once, and only the noise each time");
  const readLine = (line) => readNumbers(line, LABELS.beta, { several: true });
  return {
    element: card(
      "Design",
      muted("Several values, as in 0, 0.9, span a grid of cells."),
      grid(elements(sizes)),
      grid(model.element, treatments.element),
      drawing,
      field(LABELS.beta, beta, "The leading ones; the rest are zero. One set on each line."),
      fixed.element,
    ),
    value: () => ({
      design: valuesOf({ covariance, ...sizes, fixed }),
      beta: beta.value.split("\n").map(readLine).filter((line) => line.length),
      noise: valuesOf(noises[model.value()]),
      ...valuesOf({ model, treatments }),
    }),
    accepts: ({ design, beta: sets, model: name, noise = {} }) =>
      Object.keys(design).every((key) => key in { covariance, fixed, ...sizes }) &&
      COVARIANCES.some(([value]) => value === (design.covariance ?? "ar1")) &&
      Array.isArray(sets) &&
      sets.flat().every(Number.isFinite) &&
      Object.keys(noise).every((key) => key in noises[name ?? "linear"]) &&
      !Array.isArray(noise.distribution),
    /** Gives back the fields that are not the design's. */
    set({ design, beta: sets, model: name, noise = {}, ...others }) {
      setValues({ covariance, fixed, ...sizes }, { rho: 0, ...design });
      model.set(name ?? "linear");
      setValues(noises[model.value()], noise);
      showNoise();
      beta.value = (Array.isArray(sets[0]) ? sets : [sets]).map((line) => line.join(", ")).join("\n");
      return setValues({ treatments }, others);
    },
  };
}
