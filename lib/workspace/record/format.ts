import { z } from "zod";
import { OPERATIONS } from "../../api/contract.ts";
import { changeCounts, lastRun, memberDefaults } from "../../api/schemas/common.ts";
import { isObject, parseOrUndefined } from "../../encoding/json.ts";
import { memoize } from "../../io/memoize.ts";
import { drivenKind } from "../run/request.ts";
import { healthMessage, planSummary, reportedVerdicts, unrecorded } from "../run/result.ts";

const operation = z.enum(OPERATIONS);
/** Applies of what Cluster API drives are counted apart, so that they neither hide nor delay any other. */
const category = z.enum([...OPERATIONS, "driven"]);

const storedInputs = z.object({
  hash: z.string(),
  baseHash: z.string(),
  image: z.string(),
  digest: z.string().optional(),
  runtimeVersion: z.string().optional(),
  /** A fingerprint of the credentials that these inputs were applied with. */
  credentials: z.string().optional(),
  /** The blob that holds the generated root. */
  blob: z.string(),
  bytes: z.number(),
});

const run = z.object({
  job: z.string(),
  op: operation,
  attempt: z.number(),
  startedAt: z.number(),
  /** The image reference in the pod. */
  image: z.string(),
  inputsHash: z.string(),
  baseHash: z.string().optional(),
  /** Set when it applies only what Cluster API drives. */
  driven: drivenKind.optional(),
  rollout: z.boolean().optional(),
  extraOutputs: z.array(z.string()).optional(),
  /** A hash of the rules that its plan is checked by, and of the object as they see it. */
  policyHash: z.string().optional(),
  /** Covers the inputs, the identity, `spec.jobs` and a pin. Failures under one key do not delay a run under another. */
  retryKey: z.string(),
  /** Covers all that the Job was made from. A Job that cannot start is replaced when this changes. */
  basis: z.string(),
  reason: z.string(),
  /** Of the object that started it. It differs after a move. */
  uid: z.string().optional(),
  deleting: z.boolean(),
  /** The annotation that approved this apply. */
  approval: z.string().optional(),
  /** The backup to restore. */
  backup: z.object({ serial: z.number(), lineage: z.string() }).optional(),
});

/** How an operation last ended, as its condition reports it. */
const operationResult = z.object({
  ok: z.boolean(),
  reason: z.string(),
  message: z.string(),
  remediation: z.boolean().optional(),
});

const failures = z.object({
  /** In a row under `retryKey`. */
  count: z.number(),
  /** Since the operation last succeeded. */
  total: z.number(),
  at: z.number(),
  retryKey: z.string(),
});

const stateSummary = z.object({
  stamp: z.string(),
  lineage: z.string(),
  serial: z.number(),
  resources: z.number(),
  outputs: z.record(z.string(), z.unknown()),
  bytes: z.number(),
  inputsHash: z.string().optional(),
});

/** Everything about an object that must outlive its status. */
const workspaceRecord = z.object({
  version: z.literal(1),
  lineage: z.string().optional(),
  planKey: z.string().optional(),
  provisioned: z.boolean(),
  /** The Cluster, its TerraformCluster and the defaults of that, for when they are gone. */
  family: z.object({
    cluster: z.string().optional(),
    infraCluster: z.string().optional(),
    defaults: memberDefaults.optional(),
  }),
  identity: z.string().optional(),
  inputs: storedInputs.optional(),
  /** The inputs of the apply in `run`. */
  pending: storedInputs.optional(),
  /** The inputs from before a driven apply that has not finished. */
  previous: storedInputs.extend({ driven: drivenKind }).optional(),
  /** The last driven applies that the runner refused. Their changes wait for approval with all the others. */
  refused: z.array(z.object({ inputsHash: z.string(), why: z.string(), policyHash: z.string().optional() })).optional(),
  /** Why the manager deleted the Job of `run`, whose pod could not start. */
  obstacle: z
    .object({ reason: z.enum(["ImagePullFailed", "ImageInvalid", "JobRejected"]), message: z.string() })
    .optional(),
  /** The run whose end has not been recorded yet. */
  run: run.optional(),
  last: lastRun.optional(),
  verdicts: z.partialRecord(category, operationResult.optional()),
  failures: z.partialRecord(category, failures.optional()),
  succeededAt: z.partialRecord(category, z.number().optional()),
  /** The plan that waits for approval. */
  plan: planSummary
    .extend({
      /** The hash of the inputs without the bootstrap data. */
      inputsHash: z.string(),
      /** The hash of the inputs with the bootstrap data. */
      exactInputsHash: z.string().optional(),
      /** The digest of the image that made it. */
      digest: z.string().optional(),
      job: z.string(),
      createdAt: z.number(),
      changed: z.boolean().optional(),
      policyHash: z.string().optional(),
      verdicts: reportedVerdicts.optional(),
    })
    .optional(),
  /** What the last drift check found, unless that was nothing, and how often remediating it has failed. */
  drift: changeCounts.extend({ failures: z.number(), requested: z.boolean().optional() }).optional(),
  healthMessage: healthMessage.optional(),
  /** The last serial whose exports a runner has searched for secrets, and fingerprints of the values that held any. */
  exportsCheck: z.object({ serial: z.number(), masked: z.array(z.string()) }).optional(),
  /** The extra outputs of the last run, if that was a check and succeeded. */
  checkedOutputs: z.array(z.string()).optional(),
  /** How many health samples in a row were of each kind. */
  samples: z.object({ unhealthy: z.number(), vanished: z.number(), pending: z.number() }).optional(),
  /** How the restore that the annotation asks for has ended. */
  restore: z.object({ serial: z.number(), ok: z.boolean() }).optional(),
  /** The outputs are in doubt: the state was restored, or the last check failed or missed a resource. */
  unverified: z.boolean().optional(),
  /** No apply has succeeded since the state was restored, pushed or imported. */
  restored: z.boolean().optional(),
  /** The state came from the store. It is `checked` once a drift check has found nothing, until the current inputs are known. */
  recovered: z.enum(["unchecked", "checked"]).optional(),
  /** No apply has succeeded since the state was adopted from the Go provider. */
  fromGo: z.object({ emptyTemplateTag: z.boolean().optional() }).optional(),
  /** The highest serial that the state has had. */
  serial: z.number().optional(),
  /** What the state said while its Secret had this stamp. A restart then has no state to read. */
  summary: stateSummary.optional(),
  /** When this record was begun: what checks are timed from when no run is on record. */
  since: z.number().optional(),
  /** The blob that holds a cluster's last good exports and failure domains. */
  exports: z.string().optional(),
  /** Values that a kind's adapter keeps between reconciles. */
  memory: z.object({
    controlPlaneInitialized: z.boolean().optional(),
    endpointSource: z.string().optional(),
    /** What the status shows of a cluster's last good exports. */
    exports: z.record(z.string(), z.unknown()).optional(),
    replicas: z.number().optional(),
    /** The Kubernetes version that a control plane runs, or the last one that a pool was allowed. Empty means none. */
    version: z.string().optional(),
  }),
  /** A fingerprint of the spec as it was when the first destroy started. */
  destroySpec: z.string().optional(),
  /** An apply died without saving, so it may have made something that no state lists. */
  unsaved: z.boolean().optional(),
  /** The Job of such an apply and what it left unrecorded. It is cleared when a person allows the next run. */
  outcomeUnknown: z.object({ job: z.string(), unrecorded }).optional(),
});

export type WorkspaceRecord = z.infer<typeof workspaceRecord>;
export type RecordedPlan = NonNullable<WorkspaceRecord["plan"]>;
export type StoredInputs = z.infer<typeof storedInputs>;
export type Run = z.infer<typeof run>;
export type OperationResult = z.infer<typeof operationResult>;

export function runCategory({ op, driven }: Pick<Run, "op" | "driven">): z.infer<typeof category> {
  return driven ? "driven" : op;
}

export const EMPTY_RECORD: WorkspaceRecord = {
  version: 1,
  provisioned: false,
  family: {},
  verdicts: {},
  failures: {},
  succeededAt: {},
  memory: {},
};

/** A damaged record reads as none. One from a later release is an error, so that it is not overwritten. */
export function decodeRecord(text: string | undefined): WorkspaceRecord | undefined {
  const value = parseOrUndefined(text);
  const later = isObject(value) && typeof value.version === "number" && value.version > 1;
  if (later) throw new Error(`the recorded inputs have the format version ${value.version}; upgrade CAPTF`);
  return workspaceRecord.safeParse(value).data;
}

/** Each round of a reconcile reads the runs of an object's Lease and of all its Jobs. */
export const decodeRun = memoize(256, (text: string | undefined): Run | undefined =>
  text === undefined ? undefined : run.safeParse(parseOrUndefined(text)).data,
);

export function blobsOf({ inputs, pending, previous, exports }: WorkspaceRecord): string[] {
  return [...new Set([inputs?.blob, pending?.blob, previous?.blob, exports].filter((id) => id !== undefined))];
}
