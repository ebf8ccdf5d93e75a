import { z } from "zod";
import { OPERATIONS, VARIABLE_NAME } from "../../api/contract.ts";
import { policyRuleSpec } from "../../api/schemas/policy.ts";

export const REQUEST_FILE = "run.json";
/** The sensitive values of the inputs before these, which a plan may show as what it changes from. Null if they do not fit. */
export const FORMER_SECRETS_FILE = "former-secrets.json";

/** For an apply of what Cluster API drives: the values that those inputs had before, as a list of variable files. */
export const BASELINES_FILE = "baselines.json";

/** Unless it is approved, a plan may not lose anything, or under `manual` change anything, but what this allows. */
const guard = z.object({
  manual: z.boolean(),
  allows: z.enum(["outputs", "recreation", "tainted"]).optional(),
  approved: z.string().optional(),
  /** Set when new bootstrap data has changed the values since the approved plan was made. */
  approvedShape: z.string().optional(),
});

export const drivenKind = z.enum(["bootstrap", "scaling"]);

const runPolicy = z.object({
  rules: z.array(
    policyRuleSpec.extend({
      policy: z.string(),
      when: z.string(),
      message: z.string(),
      messageExpression: z.string().optional(),
    }),
  ),
  /** What the rules see as `object`. */
  object: z.record(z.string(), z.unknown()),
});

/** What the manager tells a runner, in the Job's Secret beside the generated root. */
export const runRequest = z.object({
  /** 2 if it has `policy` or `notAfter`, so that a runner which would ignore those refuses it. */
  version: z.literal([1, 2]),
  op: z.enum(OPERATIONS),
  job: z.string(),
  object: z.object({
    kind: z.string(),
    namespace: z.string(),
    name: z.string(),
    uid: z.string().optional(),
    cluster: z.string().optional(),
    shard: z.string().optional(),
  }),
  image: z.string(),
  lineage: z.string(),
  inputsHash: z.string(),
  /** The same without the bootstrap data. A plan is bound to this. */
  baseHash: z.string().optional(),
  planKey: z.string(),
  /** Present when an apply must plan first. */
  guard: guard.optional(),
  /** Present when only inputs that Cluster API drives are new: the bootstrap data alone, or others too. */
  driven: drivenKind.optional(),
  /** The kind of an earlier such apply that has not finished, whose changes this one makes too. */
  unfinished: drivenKind.optional(),
  /** The rules that the plan is checked by. */
  policy: runPolicy.optional(),
  /** When the change window closes. A runner that starts later does nothing. */
  notAfter: z.number().optional(),
  /** Outputs that every run changes, which a plan ignores. */
  volatileOutputs: z.array(z.string()).optional(),
  /** Outputs of the module that a generated root must store too. */
  extraOutputs: z.array(z.string().regex(new RegExp(VARIABLE_NAME))).optional(),
  /** The backup that is mounted, and the serial that the restored state must be above. */
  restore: z.object({ checksum: z.string(), above: z.number(), inputsHash: z.string().optional() }).optional(),
  /** For a preview: the Secret that takes its result, and the outputs whose new values go into that. */
  preview: z.object({ secret: z.string(), outputs: z.array(z.string()) }).optional(),
  /** The ID of a stale lock to remove. */
  forceUnlock: z.string().optional(),
  lockTimeoutSeconds: z.number(),
  graceSeconds: z.number(),
  /** Environment variables that come from Secrets. */
  secretEnv: z.array(z.string()),
  events: z.boolean(),
});

export type RunRequest = z.infer<typeof runRequest>;
export type RunPolicy = z.infer<typeof runPolicy>;
export type Guard = z.infer<typeof guard>;
