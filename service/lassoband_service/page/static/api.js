// Calls to the public API. Paths are relative, so the page also works under a proxy's prefix.

import { h } from "./dom.js";
import { apiKey, askForKey } from "./key.js";

const LONGEST_NAME = 200;
const RETRY_SECONDS = 1;

export class ApiError extends Error {
  /** `status` is 0 when no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the same call may well succeed a little later. */
  get isPassing() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

export const address = (path) => new URL(`v1/${path}`, document.baseURI);

function noAnswer() {
  throw new ApiError("The service did not answer. Check that it is running.", 0);
}

/** The whole answer, as a Blob. */
export async function call(path, { query = {}, headers = {}, ...options } = {}) {
  const url = address(path);
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given].flat()) if (![undefined, null, false].includes(value)) url.searchParams.append(name, value);
  }
  const key = apiKey() ? { Authorization: `Bearer ${apiKey()}` } : {};
  const response = await fetch(url, { ...options, headers: { ...key, ...headers } }).catch(noAnswer);
  const type = response.headers.get("Content-Type") ?? "";
  if (response.ok) return new Blob([await response.arrayBuffer().catch(noAnswer)], { type });
  if (response.status === 401) askForKey();
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(detail ?? `The service answered ${response.status}.`, response.status);
}

export const text = async (path, options) => (await call(path, options)).text();

export const json = async (path, options) => JSON.parse(await text(path, options));

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** Repeat `attempt` for as long as the service is away. `onLost` is called at each failure. */
export async function persist(attempt, { signal, onLost }) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (signal.aborted || !error.isPassing) throw error;
      onLost();
      await pause(RETRY_SECONDS);
    }
  }
}

/** Cut to the length that the service allows for a name or a title. */
export const shortened = (name) => [...name].slice(0, LONGEST_NAME).join("");

/** A browser refuses to send a file that has changed since it was chosen, as if the service were away. */
export async function upload(file, options) {
  try {
    return await json("datasets", {
      method: "POST",
      query: { ...options, name: shortened(file.name) },
      body: file,
      headers: { "Content-Type": "application/octet-stream" },
    });
  } catch (error) {
    if (error.status === 0 && !(await isReadable(file))) {
      throw new Error(`${file.name} has changed or moved since you chose it. Choose it again.`);
    }
    throw error;
  }
}

const isReadable = (file) => file.slice(0, 1).arrayBuffer().then(() => true, () => false);

export const posting = (body) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body });

/** Submit a request, and go to its job. It returns once the form is gone, so a second click starts nothing. */
export async function startJob(path, request) {
  const job = await json(path, posting(JSON.stringify(request)));
  await new Promise((resolve) => {
    addEventListener("hashchange", resolve, { once: true });
    location.hash = `#/jobs/${job.id}`;
  });
}

/** Save an answer as a file. A plain link could not carry the API key. */
export function save(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
