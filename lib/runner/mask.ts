import { isObject, MAX_DEPTH, nestsDeeperThan, parseOrUndefined } from "../core/json.ts";

const MASK = "***";
/** Shorter values turn up by chance in ordinary output. */
const MIN_LENGTH = 6;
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

/** A value as it is, as JSON escapes it, and as Go's JSON does. */
function spellingsOf(value: string): string[] {
  const escaped = JSON.stringify(value).slice(1, -1);
  return [value, escaped, escaped.replace(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`)];
}

export type Mask = (text: string) => string;

export interface Secrets {
  /** Credentials by name. Those named like plain settings stay readable. */
  named: Record<string, string>;
  /** Values that are secret whatever they are called. */
  values: unknown[];
}

export function maskFor({ named, values }: Secrets): Mask {
  const pieces = [...leavesOf(named, isPlain), ...leavesOf(values, () => false)].map((piece) => piece.trim());
  const known = new Set(pieces.filter((piece) => piece.length >= MIN_LENGTH).flatMap(spellingsOf));
  const longestFirst = [...known].sort((a, b) => b.length - a.length);
  return (text) =>
    longestFirst.reduce((rest, secret) => (rest.includes(secret) ? rest.replaceAll(secret, MASK) : rest), text);
}
