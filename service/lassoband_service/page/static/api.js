// Calls to the public API. Paths are relative, so the page also works under a proxy's prefix.

import { h } from "./dom.js";
import { apiKey, askForKey } from "./key.js";

export class ApiError extends Error {
  /** `status` is 0 when no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const address = (path) => new URL(`v1/${path}`, document.baseURI);

export async function call(path, { query = {}, headers = {}, ...options } = {}) {
  const url = address(path);
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given].flat()) if (value) url.searchParams.append(name, value);
  }
  const key = apiKey() ? { Authorization: `Bearer ${apiKey()}` } : {};
  const response = await fetch(url, { ...options, headers: { ...key, ...headers } }).catch(() => {
    throw new ApiError("The service did not answer. Check that it is running.", 0);
  });
  if (response.ok) return response;
  if (response.status === 401) askForKey();
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(detail ?? `The service answered ${response.status}.`, response.status);
}

export const json = async (path, options) => (await call(path, options)).json();

export const upload = (file, query) =>
  json("datasets", {
    method: "POST",
    query,
    body: file,
    headers: { "Content-Type": "application/octet-stream" },
  });

/** Submit a request to `intervals` or `simulations`, and go to its job. */
export async function startJob(path, request) {
  const headers = { "Content-Type": "application/json" };
  const job = await json(path, { method: "POST", headers, body: JSON.stringify(request) });
  location.hash = `#/jobs/${job.id}`;
}

/** Save an answer as a file. A plain link could not carry the API key. */
export async function download(name, path, query) {
  const href = URL.createObjectURL(await (await call(path, { query })).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
