// A study of a request's methods on its own predictors, with signals fitted to its response.

import { startJob } from "../api.js";

const REPLICATES = 200;

/** Studies score Holm's correction themselves, and refuse these options. */
export const NOT_IN_STUDIES = ["correction", "family"];

export function checkCoverage(request) {
  const { data, adjust_for, categorical, reference, missing, cluster, level, seed } = request;
  if (data.traits) throw new Error("A coverage check takes one table. Put the traits in it first.");
  const { dataset, response } = data;
  const exclude = cluster && !adjust_for?.includes(cluster) ? [...(request.exclude ?? []), cluster] : request.exclude;
  return startJob("simulations", {
    design: { dataset, response, adjust_for, exclude, categorical, reference, missing },
    methods: request.methods?.map(forStudy),
    replicates: REPLICATES,
    level,
    seed,
  });
}

const forStudy = (method) =>
  typeof method === "string"
    ? method
    : Object.fromEntries(Object.entries(method).filter(([key]) => !NOT_IN_STUDIES.includes(key)));
