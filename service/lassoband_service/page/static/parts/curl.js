// The curl call that does what a form or a job does.

import { address } from "../api.js";
import { copyButton, fill, fold, h, muted, row } from "../dom.js";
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
    apiKey() && ': "${LASSOBAND_API_KEY:?set this variable to your API key first}" &&',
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
  const hint = apiKey() && muted("Set LASSOBAND_API_KEY to your key first. The page never puts the key in a command.");
  const element = fold("The same call with curl", hint || null, code, row(copyButton(code), actions));

  function refresh() {
    try {
      fill(code, command());
    } catch (error) {
      fill(code, `# ${error.message.replace(/\s+/g, " ")}`);
    }
  }
  refresh();
  return { element, refresh };
}
