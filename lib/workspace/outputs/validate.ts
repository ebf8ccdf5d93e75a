import { z } from "zod";
import { ADDRESS_TYPES, HEALTH_STATES } from "../../api/contract.ts";
import { type Finding, finding } from "../../catalog/conditions.ts";
import { compareText } from "../../encoding/text.ts";

export const OUTPUTS_VALID = finding("OutputsValid", "OutputsValid", "The outputs keep the contract.");

/** Cluster API's own limits, so that what passes here can be copied upward. */
export const providerId = z.string().max(512);
export const domainName = z.string().min(1).max(256);

export const addressList = z
  .array(z.object({ type: z.enum(ADDRESS_TYPES), address: z.string().min(1).max(256).nullish() }).nullable())
  .max(256)
  .transform((entries) =>
    entries
      // A resource that has vanished leaves nulls at any depth.
      .flatMap((entry) => (entry?.address ? [{ type: entry.type, address: entry.address }] : []))
      .sort(
        (a, b) => ADDRESS_TYPES.indexOf(a.type) - ADDRESS_TYPES.indexOf(b.type) || compareText(a.address, b.address),
      ),
  );

export function invalidOutput(path: string, rule: string): Finding {
  return finding("OutputsValid", "OutputsInvalid", `The output ${path} is invalid: ${rule}. Mend the module.`);
}

/** A refusal names the output and the rule. zod's messages hold no values, and a map's keys are left out. */
export function checkOutputs<T>(
  schema: z.ZodType<T>,
  outputs: unknown,
): { data: T; problem?: undefined } | { data?: undefined; problem: Finding } {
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
export function healthWords(outputs: Record<string, unknown>): string {
  const { message, reasons } = healthOutput.safeParse(outputs).data?.health ?? {};
  return [message, ...(reasons ?? []).slice(0, 20)].filter(Boolean).join("; ");
}

/** Before an object is provisioned, no health is a fault of the module. Afterwards it is a resource that has vanished. */
export function readHealth(
  outputs: Record<string, unknown>,
  provisioned: boolean,
  words?: string,
): { health?: Finding; problem?: Finding } {
  const { data, problem } = checkOutputs(healthOutput, outputs);
  if (problem) return { problem };
  if (!data.health && !provisioned) {
    return { problem: finding("OutputsValid", "OutputsMissing", "The module gives no output health. Add it.") };
  }
  const { healthy } = data.health ?? {};
  const state = data.health?.state ?? "unknown";
  const reason = state === "running" && healthy ? "Healthy" : HEALTH_REASONS[state];
  const said = `The module reports the state ${state}${reason === "InstanceUnhealthy" ? ", but not healthy" : ""}`;
  return {
    health: finding("InfrastructureHealthy", reason, words ? `${said}: ${words}` : `${said}.`),
  };
}
