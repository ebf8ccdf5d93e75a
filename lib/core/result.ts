import { z } from "zod";
import { ERROR_KINDS, STEPS } from "../api/contract.ts";
import { parseOrUndefined } from "./json.ts";
import { printable } from "./text.ts";

/** The most that Kubernetes keeps of a termination message. */
export const MAX_RESULT_BYTES = 4096;
export const MAX_SUMMARY_BYTES = 512;
export const MAX_LISTED_RESOURCES = 50;

const count = z.int().min(0);
const line = (max: number): z.ZodType<string, string> => z.string().max(max).transform(printable);

export const planSummary = z.object({
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  add: count,
  change: count,
  destroy: count,
  outputChanges: count,
  resources: z.array(line(512)).max(MAX_LISTED_RESOURCES),
  truncated: z.boolean(),
});

const runResult = z.object({
  version: z.literal(1),
  job: z.string(),
  /** Whether a step that can change infrastructure was started. */
  began: z.boolean(),
  steps: z.array(z.object({ name: z.enum(STEPS), exitCode: z.int32(), durationMilliseconds: count })).max(STEPS.length),
  error: z
    .object({ kind: z.enum(ERROR_KINDS), step: z.enum(STEPS).optional(), summary: line(MAX_SUMMARY_BYTES) })
    .optional(),
  changes: z.object({ add: count, change: count, destroy: count, import: count }).optional(),
  plan: planSummary.optional(),
  runtimeVersion: line(64).optional(),
  forceUnlocked: z.boolean().optional(),
  /** The runtime was killed, or its last state could not be stored. */
  unsaved: z.boolean().optional(),
});

export type RunResult = z.infer<typeof runResult>;
export type PlanSummary = z.infer<typeof planSummary>;

/** A module can write the termination message too, so anything off reads as no result. */
export function decodeResult(text: string | undefined, job: string): RunResult | undefined {
  if (text === undefined || text.length > MAX_RESULT_BYTES) return undefined;
  const { data } = runResult.safeParse(parseOrUndefined(text));
  return data?.job === job ? data : undefined;
}

/** Only the plan's list of resources can outgrow the limit. */
export function encodeResult(result: RunResult): string {
  const text = JSON.stringify(result);
  if (Buffer.byteLength(text) <= MAX_RESULT_BYTES || !result.plan?.resources.length) return text;
  return encodeResult({
    ...result,
    plan: { ...result.plan, resources: result.plan.resources.slice(0, -1), truncated: true },
  });
}
