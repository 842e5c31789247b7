// Numbers as people type them. What could mean two things is refused, and never guessed.

const PLAIN = /^[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const THOUSANDS = /^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/;
const DECIMAL_COMMA = /^[-+]?\d+,\d+(e[-+]?\d+)?$/i;

/**
 * The numbers in `text`. `whole` asks for whole ones, and `several` allows a list.
 * `words` are taken as they stand. Errors name the field's `label`.
 */
export function readNumbers(text, label, { whole = false, several = false, words = [] } = {}) {
  const refuse = (reason) => {
    throw new Error(`“${label}”: ${reason}`);
  };

  function withoutCommas(word) {
    const isThousands = THOUSANDS.test(word);
    if (!isThousands && !DECIMAL_COMMA.test(word)) return word.split(",").filter(Boolean);
    const [joined, pointed] = [word.replaceAll(",", ""), word.replace(",", ".")];
    const readings = [
      isThousands && joined,
      !whole && DECIMAL_COMMA.test(word) && pointed,
      several && !/,0\d/.test(word) && word.replaceAll(",", ", "),
    ].filter(Boolean);
    if (readings.length > 1) refuse(`${word} could mean more than one thing. Write ${readings.join(" or ")}.`);
    return readings[0]?.split(", ") ?? [pointed];
  }

  function read(word) {
    if (words.includes(word)) return word;
    if (word.endsWith("%") && !whole) return Number((read(word.slice(0, -1)) / 100).toPrecision(15));
    if (!PLAIN.test(word)) refuse(`${word} is not a number${words.map((own) => ` or ${own}`).join("")}.`);
    if (whole && (/\.\d{3}$/.test(word) || !Number.isInteger(Number(word)))) {
      refuse(`${word} is not a whole number. Write it in digits alone.`);
    }
    // What a double cannot hold stays text, for the service to judge.
    return Math.abs(Number(word)) <= Number.MAX_SAFE_INTEGER ? Number(word) : word;
  }

  const parts = text.replaceAll("−", "-").split(/,?[\s;]+/).filter(Boolean).flatMap(withoutCommas);
  if (parts.length > 1 && !several) refuse(`give one number, not ${text.trim()}.`);
  return parts.map(read);
}
