import { ACCESS } from "./access.ts";
import { DEPENDENCIES } from "./dependencies.ts";
import { RESULTS } from "./results.ts";
import { RUNS } from "./runs.ts";
import type { Remedies, Remedy, Situation } from "./situation.ts";
import { STATE } from "./state.ts";

export const REMEDIES: Remedies = { ...DEPENDENCIES, ...ACCESS, ...RUNS, ...STATE, ...RESULTS };

/** A wait that ends by itself has none. */
export function remediesFor(situation: Situation): Remedy[] {
  const { reason } = situation.cause;
  return Object.hasOwn(REMEDIES, reason) ? (REMEDIES[reason]?.(situation) ?? []) : [];
}
