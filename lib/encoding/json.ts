/** Bun has these; TypeScript's library does not yet. */
const exact = JSON as unknown as {
  rawJSON(text: string): unknown;
  isRawJSON(value: unknown): boolean;
  parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
};

const LONG_NUMBER = /^-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;
/** The quote keeps a digest, such as sha256:1e234, from passing for one. */
const MAY_HOLD_LONG_NUMBER = /(?:^|"\s*:|[,[])\s*-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;

/** How deeply a variable or an output may nest. */
export const MAX_DEPTH = 64;

/**
 * Like JSON.parse, but a number that a double cannot hold stays raw text, which JSON.stringify writes back unchanged.
 * That costs ten times as much, so only a text that may hold such a number pays for it.
 */
export function parseExact(text: string): unknown {
  if (!MAY_HOLD_LONG_NUMBER.test(text)) return JSON.parse(text);
  return exact.parse(text, (_key, value, { source }) =>
    typeof value === "number" && LONG_NUMBER.test(source) && String(value) !== source ? exact.rawJSON(source) : value,
  );
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !exact.isRawJSON(value);
}

/** A value that JSON.stringify writes as exactly this text. */
export function rawJson(text: string): unknown {
  return exact.rawJSON(text);
}

/** A copy with each string, other than keys, replaced. */
export function mapStrings<T>(value: T, replace: (text: string) => unknown): T {
  if (typeof value === "string") return replace(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, replace)) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, mapStrings(inner, replace)])) as T;
}

export function nestsDeeperThan(value: unknown, limit: number): boolean {
  if (!Array.isArray(value) && !isObject(value)) return false;
  return limit === 0 || Object.values(value).some((child) => nestsDeeperThan(child, limit - 1));
}

/** JSON with sorted keys and no white space. Stored hashes depend on every byte of it. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  let members = "";
  for (const key of Object.keys(value).sort())
    if (value[key] !== undefined) members += `${members && ","}${JSON.stringify(key)}:${canonicalJson(value[key])}`;
  return `{${members}}`;
}

/** Whether the two have the same canonical form, without making it. */
export function jsonEqual(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (typeof left === "string" && typeof right === "string") return false;
  if (Array.isArray(left))
    return Array.isArray(right) && left.length === right.length && left.every((item, at) => jsonEqual(item, right[at]));
  if (!isObject(left)) return !isObject(right) && JSON.stringify(left ?? null) === JSON.stringify(right ?? null);
  if (!isObject(right)) return false;
  let unmatched = 0;
  for (const key in left) {
    if (left[key] === undefined) continue;
    if (!Object.hasOwn(right, key) || right[key] === undefined || !jsonEqual(left[key], right[key])) return false;
    unmatched++;
  }
  for (const key in right) if (right[key] !== undefined) unmatched--;
  return unmatched === 0;
}

export function sha256(content: string | Uint8Array): string {
  return Bun.CryptoHasher.hash("sha256", content, "hex");
}

/** A short hash, to tell whether a value has changed. */
export function fingerprint(value: unknown): string {
  return sha256(canonicalJson(value)).slice(0, 16);
}

/** For text that may be damaged: undefined in place of an error. */
export function parseOrUndefined(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : parseExact(text);
  } catch {
    return undefined;
  }
}

/** The path of the first value in which the two differ. */
export function firstDifference(left: unknown, right: unknown, path: string): string | undefined {
  if (jsonEqual(left, right)) return undefined;
  const lists = Array.isArray(left) && Array.isArray(right);
  if (!lists && !(isObject(left) && isObject(right))) return path;
  const [ours, theirs] = [left, right] as [Record<string, unknown>, Record<string, unknown>];
  for (const key of Object.keys({ ...ours, ...theirs })) {
    const inner = firstDifference(ours[key], theirs[key], lists ? `${path}[${key}]` : `${path}.${key}`);
    if (inner) return inner;
  }
  return path;
}
