import { mapLimited } from "../../io/map-limited.ts";
import { messageOf } from "../../kube/errors.ts";
import { CTL_CONCURRENCY } from "../concurrency.ts";
import { apiMessageOf } from "../errors.ts";
import type { GoalResult } from "./goal.ts";
import { ChangedSincePlan } from "./writer.ts";

/** What has become of one object. `running` is written and not seen to finish; `changed` differs from its preview. */
export type RolloutState = "untouched" | "running" | "done" | "failed" | "changed";

export interface RolloutStep {
  /** Rejects if the write fails. */
  write(): Promise<void>;
  /** Resolves to undefined if the signal aborts first. */
  wait?(signal: AbortSignal): Promise<GoalResult | undefined>;
  report(state: RolloutState, message?: string): void;
}

/**
 * With `maxParallel`, an object is written only when fewer than that many are unfinished, and the first failure ends
 * the rollout. Without it, all are written before any is waited for.
 */
export async function rollOut(
  steps: RolloutStep[],
  maxParallel: number | undefined,
  interrupt: AbortSignal,
): Promise<void> {
  const failure = new AbortController();
  const signal = maxParallel ? AbortSignal.any([interrupt, failure.signal]) : interrupt;
  const written = new Set<RolloutStep>();
  const fail = (step: RolloutStep, message: string): void => {
    failure.abort();
    step.report("failed", message);
  };
  const write = async (step: RolloutStep): Promise<void> => {
    try {
      await step.write();
      written.add(step);
      step.report(step.wait ? "running" : "done");
    } catch (error) {
      if ((error as Error).cause instanceof ChangedSincePlan)
        step.report("changed", "It has changed since it was shown.");
      else fail(step, messageOf(error));
    }
  };
  const finish = async (step: RolloutStep): Promise<void> => {
    if (!written.has(step)) return;
    const result = await step.wait?.(signal).catch((error) => ({ ok: false, message: apiMessageOf(error) }));
    if (result?.ok) step.report("done", result.message);
    else if (result) fail(step, result.message);
  };
  if (maxParallel)
    return void (await mapLimited(steps, maxParallel, (step) => write(step).then(() => finish(step)), signal));
  await mapLimited(steps, CTL_CONCURRENCY, write, signal);
  await mapLimited(steps, CTL_CONCURRENCY, finish, signal);
}
