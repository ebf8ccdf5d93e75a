import { z } from "zod";
import { fingerprint } from "../../encoding/json.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { inventoryEntry } from "./inventory.ts";
import { MAX_OBJECTS, objectRef } from "./objects.ts";
import { MAX_RESULT_YAML_BYTES } from "./result.ts";

/** What an apply has made. */
export const applyResult = z.object({
  yaml: z.string().max(MAX_RESULT_YAML_BYTES),
  objects: z.array(objectRef).max(MAX_OBJECTS),
  /** Of the objects as an apply of YAML left them. */
  stamp: z.string().optional(),
});
export type ApplyResult = z.infer<typeof applyResult>;

const attempt = z.object({
  action: z.enum(["apply", "remove"]),
  hash: z.string(),
  /** The last trigger that it has handled. */
  trigger: z.string().optional(),
  startedAt: z.number(),
  /** The Job's name, if a command runs. */
  job: z.string().optional(),
});
export type AddonAttempt = z.infer<typeof attempt>;

/** Everything that is stored about an add-on. Its status is rebuilt from this. */
export const addonRecord = z.object({
  version: z.literal(1),
  cluster: z.string(),
  inventory: z.array(inventoryEntry),
  /** A command may have made what the inventory does not list. */
  commanded: z.boolean().optional(),
  /** The attempt in progress. If it has no Job, it was interrupted. */
  open: attempt.optional(),
  last: attempt
    .extend({ endedAt: z.number(), failures: z.int(), error: z.string().optional(), made: applyResult.optional() })
    .optional(),
});
export type AddonRecord = z.infer<typeof addonRecord>;

export function emptyAddonRecord(cluster: string): AddonRecord {
  return { version: 1, cluster, inventory: [] };
}

/** Whether there is something to remove. */
export function isPresent({ inventory, commanded }: AddonRecord): boolean {
  return inventory.length > 0 || commanded === true;
}

export function withAttemptStarted(record: AddonRecord, open: AddonAttempt): AddonRecord {
  return { ...record, open, commanded: record.commanded || (open.action === "apply" && open.job !== undefined) };
}

/** The count of failures starts again when the action or the inputs change. */
export function withAttemptEnded(
  record: AddonRecord,
  open: AddonAttempt,
  outcome: { error?: string; made?: ApplyResult },
  now: number,
): AddonRecord {
  const { last } = record;
  const earlier = last?.action === open.action && last.hash === open.hash ? last.failures : 0;
  const { error } = outcome;
  const removed = open.action === "remove" && error === undefined;
  return {
    ...record,
    ...(removed && { inventory: [], commanded: undefined }),
    open: undefined,
    last: {
      ...open,
      endedAt: Math.max(now, open.startedAt),
      failures: error === undefined ? 0 : earlier + 1,
      error,
      made: outcome.made,
    },
  };
}

export function addonRecordKey({ namespace, name }: ObjectKey): ObjectKey {
  return { namespace, name: `captf-addon-${fingerprint(name)}` };
}
