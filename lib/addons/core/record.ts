import { z } from "zod";
import { entry } from "./inventory.ts";
import { identity, MAX_OBJECTS } from "./objects.ts";
import { MAX_RESULT_BYTES } from "./result.ts";

export const made = z.object({ yaml: z.string().max(MAX_RESULT_BYTES), objects: z.array(identity).max(MAX_OBJECTS) });

const attempt = z.object({
  action: z.enum(["apply", "remove"]),
  hash: z.string(),
  /** The last trigger that it answers. */
  trigger: z.string().optional(),
  startedAt: z.number(),
  /** Set when a command does it. */
  job: z.string().optional(),
});
export type Attempt = z.infer<typeof attempt>;

/** All that is remembered of an add-on. Its status is rebuilt from this. */
export const addonRecord = z.object({
  version: z.literal(1),
  cluster: z.string(),
  inventory: z.array(entry),
  /** A command may have made what the inventory does not list. */
  commanded: z.boolean().optional(),
  /** What has begun and not ended. With no Job, it was cut short. */
  open: attempt.optional(),
  last: attempt
    .extend({ endedAt: z.number(), failures: z.int(), error: z.string().optional(), made: made.optional() })
    .optional(),
});
export type AddonRecord = z.infer<typeof addonRecord>;

export function emptyRecord(cluster: string): AddonRecord {
  return { version: 1, cluster, inventory: [] };
}

export function begun(record: AddonRecord, open: Attempt): AddonRecord {
  return { ...record, open, commanded: record.commanded || (open.action === "apply" && open.job !== undefined) };
}

/** A retry counts on from the last failure, unless what it tries has changed. */
export function ended(
  record: AddonRecord,
  open: Attempt,
  outcome: { error?: string; made?: z.infer<typeof made> },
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
