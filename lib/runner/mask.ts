import { isObject, MAX_DEPTH, nestsDeeperThan, parseOrUndefined } from "../encoding/json.ts";

const MASK = "***";
/** Shorter text turns up by chance in ordinary output, so it is masked only if it is a whole value and a whole word. */
const MIN_LENGTH = 6;
/** Masking such common words would reveal the value, and make the log unreadable. */
const COMMON_WORD = /^(.{0,2}|true|false|null|none|yes|off|auto|http|https|json|text)$/is;
/** Longer text is not encoded as a whole, only its lines and words. */
const MAX_ENCODED_LENGTH = 8192;
/** The runtime wraps its messages between words, so a long word is masked by itself too. */
const MIN_WORD_LENGTH = 12;

const PLAIN_NAME =
  /(region|profile|zone|location|project|project_?id|environment|insecure|output|interface|type|version)$/i;
export const SECRET_NAME = /secret|passw|passphrase|token|key|credential/i;
/** Each key is also mounted as a file, so a name like this may hold a path or the file itself. */
const PATH_NAME = /_(file|path|dir|credentials)$/i;
const ASSIGNMENT = /^[-\s]*(?:export\s+)?["']?([\w.-]+)["']?\s*[=:]\s*["']?(.*?)["']?,?$/;

function isPlain(name: string, value: string): boolean {
  if (PATH_NAME.test(name)) return /^(\/[\w.-]+){2,}$/.test(value);
  return PLAIN_NAME.test(name) && !SECRET_NAME.test(name) && /^[\w.:-]{0,64}$/.test(value.trim());
}

/** A text's lines, and the values inside it if it is a JSON, INI, YAML or dotenv file. */
function* piecesOf(text: string): Generator<string> {
  yield text;
  const parsed = /^\s*[[{]/.test(text) ? parseOrUndefined(text) : undefined;
  if (parsed !== undefined && !nestsDeeperThan(parsed, MAX_DEPTH)) return yield* leavesOf(parsed, isPlain);
  for (const line of text.split(/\r?\n/).map((raw) => raw.trim())) {
    const [, name, value = ""] = ASSIGNMENT.exec(line) ?? [];
    if (name && (isPlain(name, value) || /^[|>]?-?$/.test(value)) && !line.endsWith("=")) continue;
    yield* [line, value, ...line.split(/\s+/).filter((word) => word.length >= MIN_WORD_LENGTH && word !== name)];
    const password = /:\/\/[^/:@\s]*:([^/@\s]+)@/.exec(line)?.[1];
    if (password) yield password;
  }
}

function* leavesOf(value: unknown, spare: typeof isPlain): Generator<string> {
  if (typeof value === "string") yield* piecesOf(value);
  else if (!Array.isArray(value) && !isObject(value)) yield JSON.stringify(value ?? null);
  else {
    for (const [name, child] of Object.entries(value))
      if (typeof child !== "string" || !spare(name, child)) yield* leavesOf(child, spare);
  }
}

/** Each whole string or number in a value. */
function* scalarsOf(value: unknown, spare: typeof isPlain, name = ""): Generator<string> {
  if (Array.isArray(value) || isObject(value))
    for (const [key, child] of Object.entries(value)) yield* scalarsOf(child, spare, key);
  else if (typeof value !== "string") yield JSON.stringify(value ?? null);
  else if (!spare(name, value)) yield value;
}

/** How the value looks inside the base64 of a longer text, for each of the three possible alignments. */
function base64Within(value: string): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(value)]);
    const own = bytes.toString("base64").slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
    return [own, own.replaceAll("+", "-").replaceAll("/", "_")];
  });
}

/** The value itself, and its encodings in JSON, Go's JSON, a URL and base64. */
function spellingsOf(value: string): string[] {
  const escaped = JSON.stringify(value).slice(1, -1);
  const hex = (char: string): string => char.charCodeAt(0).toString(16);
  const json = [value, escaped, escaped.replace(/[<>&]/g, (char) => `\\u00${hex(char)}`)];
  if (value.length > MAX_ENCODED_LENGTH) return json;
  const inUrl = encodeURIComponent(value.toWellFormed());
  const strict = inUrl.replace(/[!'()*]/g, (char) => `%${hex(char).toUpperCase()}`);
  const base64 = Buffer.from(value).toString("base64");
  // The program base64 breaks its lines after 76 characters.
  const encoded = [base64, ...(base64.match(/.{16,76}/g) ?? []), ...base64Within(value)];
  return [...json, inUrl, strict, strict.replaceAll("%20", "+"), ...encoded];
}

export type Mask = (text: string) => string;

export interface KnownSecrets {
  /** Credentials by name. Those named like plain settings stay readable. */
  named: Record<string, string>;
  /** Values that are secret whatever they are called. */
  values: unknown[];
}

export function maskFor({ named, values }: KnownSecrets): Mask {
  const never = (): boolean => false;
  const pieces = [...leavesOf(named, isPlain), ...leavesOf(values, never)].map((piece) => piece.trim());
  const wholes = [...scalarsOf(named, isPlain), ...scalarsOf(values, never)].filter(
    (one) => !COMMON_WORD.test(one.trim()),
  );
  const secrets = new Set([
    ...pieces.filter(({ length }) => length >= MIN_LENGTH),
    ...wholes,
    ...wholes.map((one) => one.trim()),
  ]);
  const spellings = new Set([...secrets].flatMap(spellingsOf));
  const longestFirst = [...spellings].filter(({ length }) => length >= MIN_LENGTH).sort((a, b) => b.length - a.length);
  const words = [...spellings].filter((one) => one.length < MIN_LENGTH && !COMMON_WORD.test(one)).map(RegExp.escape);
  const short = words.length > 0 && new RegExp(`(?<![a-zA-Z0-9])(${words.join("|")})(?![a-zA-Z0-9])`, "g");
  return (text) => {
    const rest = longestFirst.reduce(
      (left, secret) => (left.includes(secret) ? left.replaceAll(secret, MASK) : left),
      text,
    );
    return short ? rest.replace(short, MASK) : rest;
  };
}
