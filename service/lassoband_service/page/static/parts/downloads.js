// Buttons that save a job's result.

import { download } from "../api.js";
import { button } from "../dom.js";

export const resultDownloads = ({ job, partial }, guard) =>
  ["csv", "json"].map((format) => {
    const save = () => download(`${job.kind}.${format}`, `jobs/${job.id}/result`, { format, partial });
    return button(format.toUpperCase(), guard(save), "save");
  });
