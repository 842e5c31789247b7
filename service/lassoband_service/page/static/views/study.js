// The form for a simulation study.

import { json } from "../api.js";
import { card, fold, h, muted } from "../dom.js";
import { NOT_IN_STUDIES } from "../parts/coverage_check.js";
import { check, checkbox, commonFields, field, grid, input, select, typed, values } from "../parts/fields.js";
import { methodPicker } from "../parts/methods.js";
import { requestForm } from "../parts/request_form.js";

const PRESETS = [
  ["", "Your own"],
  ["coverage_grid", "coverage_grid: 24 designs, four methods"],
  ["power_grid", "power_grid: the de-sparsified lasso's penalty"],
];
const COVARIANCES = [["ar1", "AR(1)"], ["compound", "Compound symmetry"]];
const NOISES = [["normal", "Normal"], ["t", "Student t, 3 df"], ["heteroscedastic", "Unequal variances"]];
const ORACLE = {
  name: "oracle",
  use_when: "The yardstick: least squares on the true support.",
  options: {},
};

export async function studyView() {
  const { methods } = await json("methods");
  const picker = methodPicker([...methods, ORACLE], NOT_IN_STUDIES);
  const design = designFields();
  const common = commonFields('{"report": 50}');
  const replicates = input({ value: "100", inputmode: "numeric" });
  const own = h("div", { class: "stack" }, design.element, card("Methods", picker.element));
  const preset = select(PRESETS, { oninput: () => (own.hidden = Boolean(preset.value)) });

  const request = () => ({
    ...(preset.value ? { preset: preset.value } : { ...design.value(), methods: picker.value() }),
    replicates: typed(replicates),
    ...common.value(),
  });

  const study = card(
    "Study",
    grid(field("Preset", preset), field("Replicates", replicates, "Simulated data sets per cell.")),
    fold("More settings", grid(common.level, common.seed), common.further),
  );
  return h(
    "div",
    { class: "stack" },
    h("h1", {}, "Simulation study"),
    muted(
      "See how often each method covers known coefficients. For your own predictors, ",
      h("a", { href: "#/" }, "upload them"),
      " and choose Check coverage.",
    ),
    requestForm({ path: "simulations", request, label: "Run the study", sections: [study, own] }),
  );
}

function designFields() {
  const [n, p, rho, sigma] = ["100", "200", "0, 0.9", "1"].map((value) => input({ value }));
  const [covariance, distribution] = [select(COVARIANCES), select(NOISES)];
  const beta = h("textarea", { rows: 2 }, "5, -4, 3, -2, 1");
  const fixed = checkbox();
  return {
    element: card(
      "Design",
      muted("Several values between commas span a grid of cells."),
      grid(field("Rows, n", n), field("Predictors, p", p), field("Correlation, ρ", rho)),
      grid(field("Covariance", covariance), field("Noise", distribution), field("Noise level, σ", sigma)),
      field("Coefficients, β", beta, "The leading ones; the rest are zero. One set on each line."),
      check("Draw the predictors once, and only the noise each time", fixed),
    ),
    value: () => ({
      design: {
        covariance: covariance.value,
        n: typed(n),
        p: typed(p),
        rho: typed(rho),
        fixed: fixed.checked || undefined,
      },
      beta: beta.value.split("\n").map(values).filter((line) => line.length),
      noise: { distribution: distribution.value, sigma: typed(sigma) },
    }),
  };
}
