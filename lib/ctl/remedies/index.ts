import { ACCESS_REMEDIES } from "./access.ts";
import { DEPENDENCY_REMEDIES } from "./dependencies.ts";
import { POLICY_REMEDIES } from "./policies.ts";
import { type Remedies, type Remedy, type RemedyContext, remedyTools } from "./remedy.ts";
import { RESULT_REMEDIES } from "./results.ts";
import { RUN_REMEDIES } from "./runs.ts";
import { STATE_REMEDIES } from "./state.ts";
import { STORE_REMEDIES } from "./store.ts";

export const REMEDIES: Remedies = {
  ...DEPENDENCY_REMEDIES,
  ...ACCESS_REMEDIES,
  ...RUN_REMEDIES,
  ...POLICY_REMEDIES,
  ...STATE_REMEDIES,
  ...STORE_REMEDIES,
  ...RESULT_REMEDIES,
};

/** A wait that ends by itself has none. */
export function remediesFor(context: RemedyContext): Remedy[] {
  const { reason } = context.cause;
  return Object.hasOwn(REMEDIES, reason) ? (REMEDIES[reason]?.(remedyTools(context)) ?? []) : [];
}
