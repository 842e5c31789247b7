// A study of a request's methods on its own predictors, with signals fitted to its response.

import { shortened, startJob } from "../api.js";
import { LABELS, named } from "../labels.js";
import { ROLES } from "../roles.js";

const REPLICATES = 200;

/** Studies score Holm's correction themselves, and refuse these options. */
export const NOT_IN_STUDIES = ["correction", "family"];

/** The fields that a study's design takes as they are. The study says that it left out any other. */
const CARRIED = [...Object.keys(ROLES), "interactions", "reference", "missing"];

/** Coverage is the same in any units, so `per_sd` is neither carried nor missed. */
export function checkCoverage({ data, methods, model, treatments, level, seed, title, per_sd, ...fields }) {
  const given = Object.entries(fields).filter(([, value]) => isSet(value));
  const left = given.map(([name]) => name).filter((name) => !CARRIED.includes(name));
  const corrected = methods?.some((method) => NOT_IN_STUDIES.some((option) => method[option]));
  const unchecked = [
    ...left.map((name) => (name in LABELS ? named(name) : name)),
    ...(corrected ? ["your correction for multiplicity"] : []),
  ];
  const note = `Not checked: ${unchecked.join(", ")}. This study scores each coefficient's own interval.`;
  return startJob("simulations", {
    design: { ...data, ...Object.fromEntries(given.filter(([name]) => CARRIED.includes(name))) },
    methods: methods?.map(forStudy),
    model,
    treatments,
    replicates: REPLICATES,
    level,
    seed,
    title: title && shortened(`Coverage check of ${title}`),
    notes: unchecked.length ? [note] : undefined,
  });
}

const isSet = (value) => (value && typeof value === "object" ? Object.keys(value).length > 0 : Boolean(value));

const forStudy = (method) =>
  typeof method === "string"
    ? method
    : Object.fromEntries(Object.entries(method).filter(([key]) => !NOT_IN_STUDIES.includes(key)));
