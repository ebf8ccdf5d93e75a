/** What a scalar means to kubectl, which reads with go-yaml v2. An integer is a bigint, and a float a number. */
export type ScalarValue = string | boolean | null | bigint | number;

const spelled = (value: ScalarValue, words: string): [string, ScalarValue][] =>
  words.split(" ").map((word) => [word, value]);

const WORDS = new Map([
  ...spelled(true, "y Y yes Yes YES true True TRUE on On ON"),
  ...spelled(false, "n N no No NO false False FALSE off Off OFF"),
  ...spelled(null, " ~ null Null NULL"),
  ...spelled(Number.NaN, ".nan .NaN .NAN"),
  ...spelled(Number.POSITIVE_INFINITY, ".inf .Inf .INF +.inf +.Inf +.INF"),
  ...spelled(Number.NEGATIVE_INFINITY, "-.inf -.Inf -.INF"),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
/** After a leading dot, an underscore must stand between digits. */
const FRACTION = /^\.\d+(_\d+)*(e[-+]?\d+(_\d+)*)?$/i;

function integer(text: string): bigint | undefined {
  // go-yaml also takes a sign after 0b.
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])/, "$10b")) ?? [];
  if (digits === undefined || !Number.isFinite(Number(digits))) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, "0o"));
  const value = sign === "-" ? -size : size;
  const fits = sign ? BigInt.asIntN(64, value) === value : BigInt.asUintN(64, value) === value;
  // kubectl rounds a longer decimal. So does the API server, and a module's variable needs every digit.
  return fits || !digits.startsWith("0") ? value : undefined;
}

/** For a scalar without quotes or a tag. Dates and times stay text. */
export function plainValue(text: string): ScalarValue {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+\d]/.test(text) && !FRACTION.test(text)) return text;
  const bare = text.replaceAll("_", "");
  return integer(bare) ?? (FLOAT.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) : text);
}

/** Undefined if the text does not fit the tag. An unknown tag leaves it text. */
export function taggedValue(text: string, tag: string): ScalarValue | undefined {
  const value = plainValue(text);
  switch (tag) {
    case "tag:yaml.org,2002:null":
      return value === null ? value : undefined;
    case "tag:yaml.org,2002:bool":
      return typeof value === "boolean" ? value : undefined;
    case "tag:yaml.org,2002:int":
      return typeof value === "bigint" ? value : undefined;
    case "tag:yaml.org,2002:float":
      return typeof value === "bigint" || typeof value === "number" ? Number(value) : undefined;
    case "tag:yaml.org,2002:binary":
      return /^[A-Za-z\d+/\n]*[=\n]*$/.test(text) ? Buffer.from(text, "base64").toString() : undefined;
    default:
      return text;
  }
}

/** A key that is a float becomes Go's shortest `%g` form of its 32 bits. */
export function keyText(value: NonNullable<ScalarValue>): string {
  if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value) return keyText(Number(value));
  if (typeof value !== "number") return String(value);
  const single = Math.fround(value);
  if (Number.isNaN(single)) return ".nan";
  if (!Number.isFinite(single)) return single > 0 ? ".inf" : "-.inf";
  if (Object.is(single, -0)) return "-0";
  let digits = 1;
  while (Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  const short = Number(single.toPrecision(digits));
  const size = Math.abs(short);
  return size === 0 || (size >= 1e-4 && size < 1e6)
    ? String(short)
    : short.toExponential().replace(/(?<=e[-+])\d$/, "0$&");
}
