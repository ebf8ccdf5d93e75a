import { fingerprint, isObject } from "../encoding/json.ts";
import { unmarkedExports } from "../workspace/outputs/unmarked.ts";
import type { OutputFacts } from "../workspace/snapshot.ts";

/** They are kept in the record and in the status, both of which are written often. */
export const MAX_SHOWN_EXPORTS_BYTES = 32 * 1024;

/** The API server has only int64 and float64, and would round any other number. That one is given as a string. */
function storable(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(storable);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, storable(inner)]));
  if (typeof value !== "object" || value === null) return value;
  const digits = JSON.stringify(value);
  return /^-?\d+$/.test(digits) && BigInt.asIntN(64, BigInt(digits)) === BigInt(digits) ? value : digits;
}

/**
 * What a status may show of the exports: the keys that the runtime does not mark sensitive, and in which the runner of
 * this version of the state found no secret. The largest are left out first, and `omitted` counts those.
 */
export function shownExports(
  outputs: Record<string, unknown>,
  { record, state }: Pick<OutputFacts, "record" | "state">,
): { shown?: Record<string, unknown>; omitted: number } {
  const { exportsCheck } = record;
  if (state.is !== "read" || exportsCheck?.serial !== state.serial) return { omitted: 0 };
  const entries = unmarkedExports(outputs)
    // The record's parser would drop the key __proto__, and so never find the record up to date.
    .filter(([key, value]) => !exportsCheck.masked.includes(fingerprint(value)) && key !== "__proto__")
    .map(([key, value]) => ({ key, value: storable(value) }))
    .map((entry) => ({ ...entry, bytes: Buffer.byteLength(JSON.stringify({ [entry.key]: entry.value })) }))
    .sort((a, b) => a.bytes - b.bytes);
  let total = 0;
  const kept = entries.filter(({ bytes }) => {
    total += bytes;
    return total <= MAX_SHOWN_EXPORTS_BYTES;
  });
  return {
    shown: kept.length > 0 ? Object.fromEntries(kept.map(({ key, value }) => [key, value])) : undefined,
    omitted: entries.length - kept.length,
  };
}
