import { z } from "zod";

const version = z.literal(1);

/** An encrypted file in the format of an export. */
const copy = z.object({
  /** Its name in the folder of its index. */
  file: z.string().regex(/^[\w.-]+\.age$/),
  takenAt: z.iso.datetime(),
  bytes: z.int(),
});

const stateCopy = copy.extend({
  lineage: z.string(),
  serial: z.int(),
  resources: z.int(),
  /** The last copy of a state that was retained. */
  retained: z.boolean().optional(),
});

const index = z.object({
  version,
  /** Names what the newest copy was made from, and the keys that it is encrypted for. */
  stamp: z.string().optional(),
});

/** What the store knows of one object. Each write of it is conditional. */
export const stateIndex = index.extend({
  /** Of the object that wrote it last. */
  uid: z.string(),
  lineage: z.string(),
  /** Newest first. */
  copies: z.array(stateCopy),
  /** The Job of an apply that may have made what no copy lists. It is set before that Job exists. */
  applying: z.string().optional(),
  /** The tombstone. A state without one is live. */
  ended: z.object({ how: z.enum(["destroyed", "retained"]), at: z.iso.datetime() }).optional(),
});

/** The copies of a cluster's objects other than its states. */
export const objectsIndex = index.extend({ copies: z.array(copy) });

/** Who may run a cluster's objects. Each write of it is conditional. */
export const clusterOwner = z.object({
  version,
  /** The UID of the Cluster, which differs in each management cluster that has it. */
  uid: z.string(),
  since: z.iso.datetime(),
  /** Set before the owner's first apply. That write ends any claim of the cluster as unused. */
  used: z.boolean().optional(),
});

export type StoredCopy = z.infer<typeof copy>;
export type StateCopy = z.infer<typeof stateCopy>;
export type StateIndex = z.infer<typeof stateIndex>;
export type ObjectsIndex = z.infer<typeof objectsIndex>;
export type ClusterOwner = z.infer<typeof clusterOwner>;

export interface Retention {
  count: number;
  days: number;
}

export function isExpired(time: string | number, { days }: Retention, now: number): boolean {
  return now - new Date(time).getTime() > days * 86_400_000;
}

/** Whether this is the retained state of an earlier object of the name. No other copy lists that infrastructure. */
function isLeftBehind(one: Partial<StateCopy>, newest: Partial<StateCopy> | undefined): boolean {
  return one.retained === true && one.lineage !== newest?.lineage;
}

/** `copies` is newest first. The newest always stays, as do the newest with resources and any that is left behind. */
export function copiesToKeep<T extends StoredCopy & Partial<StateCopy>>(
  copies: T[],
  retention: Retention,
  now: number,
): T[] {
  const distinct = copies.filter(
    ({ lineage, serial }, at) =>
      serial === undefined || copies.findIndex((other) => other.lineage === lineage && other.serial === serial) === at,
  );
  const spared = [
    distinct[0],
    distinct.find(({ resources }) => resources),
    ...distinct.filter((one) => isLeftBehind(one, copies[0])),
  ];
  return distinct.filter(
    (one, at) => spared.includes(one) || (at < retention.count && !isExpired(one.takenAt, retention, now)),
  );
}

/** The newest copy of the state that the index is about. */
export function newestCopy({ copies, lineage }: StateIndex): StateCopy | undefined {
  return copies.find((one) => one.lineage === lineage);
}
