// The curl call that does what a form or a job does.

import { address, save } from "../api.js";
import { button, copyButton, fill, fold, h, muted, row } from "../dom.js";
import { apiKey } from "../key.js";

const LONGEST_SHOWN_BODY = 4000;

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// JSON leaves these raw, but they can steer a terminal or hide text.
const escaped = (json) =>
  json.replace(/[\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069]/g, (letter) =>
    `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** `body` is JSON text, or `@` and a file's name. */
const curlCall = (path, body) =>
  [
    apiKey() && ': "${LASSOBAND_API_KEY:?set this variable to your API key first}" &&',
    `curl ${quoted(address(path).href)}`,
    apiKey() && '-H "Authorization: Bearer $LASSOBAND_API_KEY"',
    "-H 'Content-Type: application/json' -H 'Prefer: wait=60'",
    `--data-binary ${quoted(escaped(body))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");

/** `body` gives the JSON text, and is asked again at each `refresh`. A long one is offered as a file. */
export function curlPanel(path, body) {
  const code = h("pre", { class: "code" });
  const hint = apiKey() && muted("Set LASSOBAND_API_KEY to your key first. The page never puts the key in a command.");
  const needsFile = muted("This request is too long for a command. Download request.json, and run the command in that file's folder.");
  const saver = button("request.json", () => save("request.json", new Blob([body()])), "small save");
  const element = fold("The same call with curl", hint || null, needsFile, code, row(copyButton(code), saver));

  function refresh() {
    needsFile.hidden = saver.hidden = true;
    try {
      const text = body();
      needsFile.hidden = saver.hidden = text.length <= LONGEST_SHOWN_BODY;
      fill(code, curlCall(path, saver.hidden ? text : "@request.json"));
    } catch (error) {
      fill(code, `# ${error.message.replace(/\s+/g, " ")}`);
    }
  }
  refresh();
  return { element, refresh };
}
