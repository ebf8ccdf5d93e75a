const GENERATION = 20_000;
const LONGEST = 256;

/** Two generations bound the pool, and a string that recurs stays in it. */
let young = new Map<string, string>();
let old = new Map<string, string>();

function shared(text: string): string {
  const known = young.get(text);
  if (known !== undefined) return known;
  if (young.size >= GENERATION) [old, young] = [young, new Map()];
  const kept = old.get(text) ?? text;
  young.set(kept, kept);
  return kept;
}

/** Makes equal strings in parsed JSON share their memory. A fleet repeats the same labels and messages throughout. */
export function intern<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  const fields = value as Record<string, unknown>;
  for (const key in fields) {
    const field = fields[key];
    if (typeof field !== "string") intern(field);
    else if (field.length <= LONGEST) fields[key] = shared(field);
  }
  return value;
}
