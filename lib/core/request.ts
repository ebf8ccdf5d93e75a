import { z } from "zod";
import { OPERATIONS } from "../api/contract.ts";

export const REQUEST_FILE = "run.json";
/** The sensitive values of the inputs before these, which a plan may show as what it changes from. */
export const FORMER_SECRETS_FILE = "former-secrets.json";

/** What the manager tells a runner, in the Job's Secret beside the generated root. */
export const runRequest = z.object({
  version: z.literal(1),
  op: z.enum(OPERATIONS),
  job: z.string(),
  object: z.object({
    kind: z.enum(["TerraformCluster", "TerraformMachine", "TerraformMachinePool"]),
    namespace: z.string(),
    name: z.string(),
    uid: z.string().optional(),
    cluster: z.string().optional(),
  }),
  image: z.string(),
  lineage: z.string(),
  inputsHash: z.string(),
  planKey: z.string(),
  /** Present when an apply must plan first. Unless its hash is `approved`, a plan may not delete, or under `manual` change, anything. */
  guard: z.object({ manual: z.boolean(), approved: z.string().optional() }).optional(),
  /** The backup that is mounted, and the serial that the restored state must be above. */
  restore: z.object({ checksum: z.string(), above: z.number(), inputsHash: z.string().optional() }).optional(),
  /** The ID of a stale lock to remove. */
  forceUnlock: z.string().optional(),
  lockTimeoutSeconds: z.number(),
  graceSeconds: z.number(),
  /** Environment variables that come from Secrets. */
  secretEnv: z.array(z.string()),
  events: z.boolean(),
});

export type RunRequest = z.infer<typeof runRequest>;
