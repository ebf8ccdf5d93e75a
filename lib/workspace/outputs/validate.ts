import { z } from "zod";
import { HEALTH_STATES, PLAIN_OUTPUT } from "../../api/contract.ts";
import { type Condition, newCondition } from "../../catalog/conditions.ts";
import { isObject } from "../../encoding/json.ts";

export const OUTPUTS_VALID = newCondition("OutputsValid", "OutputsValid", "The outputs meet the module contract.");

export function invalidOutput(path: string, rule: string): Condition {
  return newCondition("OutputsValid", "OutputsInvalid", `The output ${path} is invalid: ${rule}. Fix the module.`);
}

/** A refusal names the output and the rule. zod's messages hold no values, and a map's keys are left out. */
export function validateOutputs<T>(
  schema: z.ZodType<T>,
  outputs: unknown,
): { data: T; problem?: undefined } | { data?: undefined; problem: Condition } {
  const parsed = schema.safeParse(outputs);
  if (parsed.success) return { data: parsed.data };
  const { path = [], message = "" } = parsed.error.issues[0] ?? {};
  const steps = path.slice(0, 3).map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`));
  return { problem: invalidOutput(steps.join("").slice(1), message.replace(/^Invalid (input|option): /, "")) };
}

const healthOutput = z.object({
  health: z
    .object({
      state: z.enum(HEALTH_STATES).nullish(),
      healthy: z.boolean().nullish(),
      message: z.string().nullish(),
      reasons: z.array(z.string().nullable()).nullish(),
    })
    .nullish(),
});

const HEALTH_REASONS = {
  pending: "InstancePending",
  running: "InstanceUnhealthy",
  degraded: "InstanceDegraded",
  stopped: "InstanceStopped",
  terminated: "InstanceTerminated",
  unknown: "HealthUnknown",
} as const;

/** The message and reasons of the health output, as the module gave them. */
export function healthText(outputs: Record<string, unknown>): string {
  const { message, reasons } = healthOutput.safeParse(outputs).data?.health ?? {};
  return [message, ...(reasons ?? []).slice(0, 20)].filter(Boolean).join("; ");
}

const NO_HEALTH = "The module has no output health, so it counts as healthy.";

/**
 * A module that declares no health is healthy. One that is declared and null is a fault of the module before the object
 * is provisioned, and afterwards a resource that has vanished. A state that does not say counts as declaring it.
 */
export function readHealth(
  outputs: Record<string, unknown>,
  provisioned: boolean,
  words?: string,
): { health?: Condition; problem?: Condition } {
  const { data, problem } = validateOutputs(healthOutput, outputs);
  if (problem) return { problem };
  const plain = outputs[PLAIN_OUTPUT];
  if (!data.health && isObject(plain) && plain.health_declared === false)
    return { health: newCondition("InfrastructureHealthy", "Healthy", NO_HEALTH) };
  if (!data.health && !provisioned) {
    return {
      problem: newCondition(
        "OutputsValid",
        "OutputsMissing",
        "The output health is null. Give it a value, or remove it.",
      ),
    };
  }
  const { healthy } = data.health ?? {};
  const state = data.health?.state ?? "unknown";
  const reason = state === "running" && healthy ? "Healthy" : HEALTH_REASONS[state];
  const said = `The module reports the state ${state}${reason === "InstanceUnhealthy" ? ", but not healthy" : ""}`;
  return {
    health: newCondition("InfrastructureHealthy", reason, words ? `${said}: ${words}` : `${said}.`),
  };
}
