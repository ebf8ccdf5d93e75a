import { isApplyOrPlan } from "../../api/contract.ts";
import { timestamp, truncate } from "../../encoding/text.ts";
import { MAX_OBJECT_RULES } from "../policy/limits.ts";
import { describeObjections } from "../policy/verdicts.ts";
import type { RecordedPlan, Run } from "../record/format.ts";
import type { RunPolicy } from "../run/request.ts";
import type { Snapshot } from "../snapshot.ts";
import type { Wait } from "./decision.ts";
import { wait } from "./decision.ts";

/** Whether a plan, or a refusal, was judged by other rules than apply now, or on another spec or other labels. */
export function isPolicyOutdated({ policy }: Snapshot, judged: { policyHash?: string }): boolean {
  return judged.policyHash !== policy?.hash;
}

/** A machine's apply adds or replaces capacity, as do a pool's new size and token. */
export function isWindowed(
  { mutable }: Snapshot,
  { op, driven, rollout }: Pick<Run, "op" | "driven" | "rollout">,
): boolean {
  return op === "apply" && mutable && (!driven || rollout === true);
}

/** What a change waits for, unless the windows allow it now. */
export function windowWait({ policy }: Snapshot): Wait | undefined {
  const window = policy?.window;
  if (!window || window.is === "open") return undefined;
  if (window.is === "invalid") return wait("PolicyFailed", `${window.why} Changes are held until that is fixed.`);
  const { why, until, exact } = window;
  const when = exact
    ? `until ${timestamp(until)}`
    : "for as far ahead as was searched; check that the windows ever allow a change";
  return wait("WaitingForChangeWindow", `${why} holds the apply. No change is allowed ${when}.`, { until });
}

/** The wait for a plan that no approval lets through. */
export function denialWait({ verdicts }: RecordedPlan): Wait {
  const reason = verdicts?.[0]?.action === "Deny" ? "PolicyDenied" : "PolicyFailed";
  const message = `${describeObjections(verdicts)} No approval overrides that; change the inputs or the policy.`;
  return wait(reason, message, { wanted: "apply" });
}

export function tooManyRulesWait({ policy }: Snapshot): Wait | undefined {
  const rules = policy?.run?.rules ?? [];
  if (rules.length <= MAX_OBJECT_RULES) return undefined;
  const names = truncate([...new Set(rules.map((rule) => rule.policy))].join(", "), 600);
  return wait(
    "PolicyFailed",
    `The policies ${names} have ${rules.length} rules for this object, and the limit is ${MAX_OBJECT_RULES}.`,
  );
}

/** The rules that a run checks its plan by. Checks, restores and destroys have none. */
export function policyOfRun({ policy }: Snapshot, { op }: Pick<Run, "op">): RunPolicy | undefined {
  return isApplyOrPlan(op) ? policy?.run : undefined;
}
