import { z } from "zod";
import { ERROR_KINDS, STEPS } from "../../api/contract.ts";
import { MAX_LISTED_RESOURCES } from "../../api/schemas/common.ts";
import { count } from "../../api/schemas/fields.ts";
import { MAX_LISTED_VERDICTS, MAX_RULE_MESSAGE_BYTES, policyVerdict } from "../../api/schemas/policy.ts";
import { parseOrUndefined } from "../../encoding/json.ts";
import { printable } from "../../encoding/text.ts";

/** The most that Kubernetes keeps of a termination message. */
export const MAX_RESULT_BYTES = 4096;
export const MAX_SUMMARY_BYTES = 512;
export const MAX_UNRECORDED = 50;
export const MAX_HEALTH_BYTES = 1024;

const sha256Hex = z.string().regex(/^[0-9a-f]{64}$/);
const line = (max: number): z.ZodType<string, string> => z.string().max(max).transform(printable);

export const planSummary = z.object({
  hash: sha256Hex,
  /** Covers the addresses and actions, and no value. */
  shapeHash: sha256Hex.optional(),
  /** Covers the addresses, actions and names of attributes, with no key, so that plans of two objects can be compared. */
  changesHash: sha256Hex.optional(),
  add: count,
  change: count,
  destroy: count,
  forget: count.optional(),
  /** Those of `add` that the state lists and the provider does not find. */
  recreate: count.optional(),
  unrecognized: count.optional(),
  outputChanges: count,
  resources: z.array(line(512)).max(MAX_LISTED_RESOURCES),
  truncated: z.boolean(),
});

/** What an apply made, or had begun to make, and the stored state lacks. */
export const unrecorded = z.array(line(512)).max(MAX_UNRECORDED);

/** What a status may show of the health message in the state of this serial. */
export const healthMessage = z.object({ serial: count, text: line(MAX_HEALTH_BYTES) });

export const MAX_MASKED_EXPORTS = 64;

/** Which of the `unmarkedExports` in the state of this serial hold a secret that the runner knows, by position. */
const exportsCheck = z.object({ serial: count, masked: z.array(count).max(MAX_MASKED_EXPORTS) });

/** What a runner keeps on the lock Lease while it works. */
const progress = z.object({
  job: z.string(),
  /** Set before an apply that may create something begins. */
  creating: z.boolean(),
  unrecorded,
  /** Why the state cannot be stored at the moment. */
  problem: line(512).optional(),
});

/** What the rules of policies said of a plan, the most severe first. */
export const reportedVerdicts = z
  .array(policyVerdict.extend({ policy: line(253), rule: line(63), message: line(MAX_RULE_MESSAGE_BYTES) }))
  .max(MAX_LISTED_VERDICTS);

const runResult = z.object({
  version: z.literal(1),
  job: z.string(),
  /** Whether a step that can change infrastructure was started. */
  began: z.boolean(),
  steps: z.array(z.object({ name: z.enum(STEPS), exitCode: z.int32(), durationMilliseconds: count })).max(STEPS.length),
  error: z
    .object({ kind: z.enum(ERROR_KINDS), step: z.enum(STEPS).optional(), summary: line(MAX_SUMMARY_BYTES) })
    .optional(),
  changes: z.object({ add: count, change: count, destroy: count, import: count, forget: count.optional() }).optional(),
  plan: planSummary.optional(),
  verdicts: reportedVerdicts.optional(),
  runtimeVersion: line(64).optional(),
  forceUnlocked: z.boolean().optional(),
  /** The runtime or a provider was killed, or the last state could not be stored. */
  unsaved: z.boolean().optional(),
  /** Comes with `unsaved`. If it is empty, nothing that was created is missing from the state. */
  unrecorded: unrecorded.optional(),
  health: healthMessage.optional(),
  exports: exportsCheck.optional(),
  /** The outputs were worked out without some resource, which the provider may be wrong not to find. */
  unverified: z.boolean().optional(),
});

export type RunResult = z.infer<typeof runResult>;
export type PlanSummary = z.infer<typeof planSummary>;
export type RunProgress = z.infer<typeof progress>;

export function decodeProgress(text: string | undefined): RunProgress | undefined {
  return progress.safeParse(parseOrUndefined(text)).data;
}

/** A module can write the termination message too, so anything off reads as no result. */
export function decodeResult(text: string | undefined, job: string): RunResult | undefined {
  if (text === undefined || text.length > MAX_RESULT_BYTES) return undefined;
  const { data } = runResult.safeParse(parseOrUndefined(text));
  return data?.job === job ? data : undefined;
}

/** Only the lists can outgrow the limit. The first verdict always stays, since it decides what becomes of the plan. */
export function encodeResult(result: RunResult): string {
  const text = JSON.stringify(result);
  const { plan, unrecorded = [], verdicts = [] } = result;
  if (Buffer.byteLength(text) <= MAX_RESULT_BYTES) return text;
  if (verdicts.length > 1 && (plan?.resources.length ?? 0) <= verdicts.length)
    return encodeResult({ ...result, verdicts: verdicts.slice(0, -1) });
  if (plan?.resources.length)
    return encodeResult({ ...result, plan: { ...plan, resources: plan.resources.slice(0, -1), truncated: true } });
  if (unrecorded.length > 1) return encodeResult({ ...result, unrecorded: unrecorded.slice(0, -1) });
  if (result.health) return encodeResult({ ...result, health: undefined });
  return result.exports ? encodeResult({ ...result, exports: undefined }) : text;
}
