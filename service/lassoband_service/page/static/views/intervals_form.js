// The form that asks for intervals. A new request field that is no role needs a label, and one line in `controlsOf`.

import { shortened } from "../api.js";
import { card, fold, muted } from "../dom.js";
import { LABELS, MODEL_CHOICES } from "../labels.js";
import { oneColumn, someColumns } from "../parts/columns.js";
import { checkCoverage } from "../parts/coverage_check.js";
import { contrasts, groups, interactions, newRows, referenceLevels } from "../parts/entries.js";
import { changed, checkControl, commonControls, elements, furtherFields, grid, menuControl, missingControl, setValues, valuesOf } from "../parts/fields.js";
import { methodName, methodPicker } from "../parts/methods.js";
import { requestForm } from "../parts/request_form.js";
import { traitsControl } from "../parts/traits.js";
import { ROLES } from "../roles.js";

/** The controls under the names of their request fields, grouped as they stand on the page. */
export function controlsOf(names, levels) {
  const roles = (basic) =>
    Object.fromEntries(
      Object.entries(ROLES)
        .filter(([, role]) => role.is_basic === basic)
        .map(([field, { label, hint, meaning, most }]) => [field, (most === 1 ? oneColumn : someColumns)(label, hint ?? meaning, names)]),
    );
  return {
    main: {
      model: menuControl(LABELS.model, "By default Cox with an event, logistic for two values, or else linear.", [
        ["", "Choose from the data"],
        ...MODEL_CHOICES,
      ]),
      ...roles(true),
    },
    rows: { missing: missingControl() },
    more: { ...roles(false), ...commonControls() },
    terms: { reference: referenceLevels(levels), interactions: interactions(names) },
    units: { per_sd: checkControl(`${LABELS.per_sd} of each numeric column`) },
    switches: {
      simultaneous: checkControl(`${LABELS.simultaneous}, which all cover at once`),
      intercept: checkControl(LABELS.intercept),
    },
    questions: {
      groups: groups(names),
      contrasts: contrasts(names),
      new_rows: newRows(),
    },
  };
}

/** Open the folds that hold any of a job's settings. The first holds the level, the seed and the JSON. */
export function openFolds(folds, { data, title, level = 0.95, seed = 0, ...fields }, rest) {
  const given = Object.keys({ ...data, ...fields });
  for (const [folded, held] of folds) folded.open = given.some((name) => name in held);
  folds[0][0].open ||= level !== 0.95 || seed !== 0 || Object.keys(rest).length > 0;
}

/** Reading the file again replaces the table of `source` under the form. */
export function intervalsForm(source, methods) {
  const { dataset } = source;
  const traits = traitsControl();
  const names = () => (dataset()?.columns ?? []).concat(traits.dataset()?.columns ?? []);
  const levels = () => ({ ...dataset().categorical, ...traits.dataset()?.categorical });
  const response = oneColumn(LABELS.response, "The column to explain.", names, {
    placeholder: "Type a name",
    required: true,
  });
  const parts = controlsOf(names, levels);
  const picker = methodPicker(methods);
  const controls = Object.assign({ methods: picker }, ...Object.values(parts));
  const further = furtherFields('{"methods": ["desparsified", {"name": "desparsified", "robust": true}]}');

  function request() {
    const data = { dataset: source.value(), ...valuesOf({ response, traits }) };
    const fields = { data, ...valuesOf(controls), ...further.value() };
    const table = dataset().name;
    const title = table && `${data.response} in ${table}: ${[fields.methods].flat().map(methodName).join(", ")}`;
    return { ...fields, title: fields.title ?? (table ? shortened(title) : undefined) };
  }

  const folds = [
    [
      fold("More settings", grid(elements(parts.more)), elements({ ...parts.units, ...parts.switches }), traits.element, elements(parts.terms), further.element),
      { traits, ...parts.more, ...parts.units, ...parts.switches, ...parts.terms },
    ],
    [fold("Groups, contrasts and means", elements(parts.questions)), parts.questions],
  ];
  const element = requestForm({
    path: "intervals",
    request,
    settled: () => Promise.all([source.settled(), traits.settled()]),
    label: "Compute intervals",
    actions: [["Check coverage", checkCoverage]],
    sections: [
      card("Model", grid(response.element, elements(parts.main)), elements(parts.rows), folds.map(([own]) => own)),
      card(LABELS.methods, muted("Choose several to see them side by side."), picker.element),
    ],
  });

  return {
    element,
    /** Call this whenever the table has been read. */
    refresh() {
      response.set(response.value() ?? dataset().columns.find((name) => name.toLowerCase() === "y"));
      changed(element);
    },
    /** Take a job's settings, and open the folds that hold any. Its title is left behind. */
    set(settings) {
      const { data, title, ...fields } = settings;
      setValues({ response, traits }, { response: "y", ...data });
      const rest = setValues(controls, fields);
      further.set(rest);
      openFolds(folds, settings, rest);
      changed(element);
    },
  };
}
