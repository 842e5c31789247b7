// The curl call that does what a form or a job does.

import { address } from "../api.js";
import { button, fill, fold, h, row } from "../dom.js";
import { apiKey } from "../key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// JSON leaves these raw, but they can steer a terminal or hide text.
const escaped = (json) =>
  json.replace(/[\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069]/g, (letter) =>
    `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** `body` is JSON text, or `@` and a file's name. */
export const curlCall = (path, body) =>
  [
    `curl ${quoted(address(path).href)}`,
    apiKey() && '-H "Authorization: Bearer $LASSOBAND_API_KEY"',
    "-H 'Content-Type: application/json' -H 'Prefer: wait=60'",
    `--data-binary ${quoted(escaped(body))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");

/** `command` gives the text, and is asked again at each `refresh`. */
export function curlPanel(command, ...actions) {
  const code = h("pre", { class: "code" });
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(code.textContent);
    fill(copy, "Copied");
  }, "small");
  // Browsers offer the clipboard only over HTTPS or on this machine.
  const element = fold("The same call with curl", code, row(navigator.clipboard && copy, actions));

  function refresh() {
    fill(copy, "Copy");
    try {
      fill(code, command());
    } catch (error) {
      fill(code, `# ${error.message.replace(/\s+/g, " ")}`);
    }
  }
  refresh();
  return { element, refresh };
}
