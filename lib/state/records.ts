import { ANNOTATION, LABEL, STATE_PROTECTION } from "../api/keys.ts";
import { type Secret, secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ApiError } from "../kube/errors.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import { blobsOf, decodeRecord, type StoredInputs, type WorkspaceRecord } from "../workspace/record/format.ts";
import { isGoResourceOf } from "../workspace/record/from-go.ts";
import type { RecordUpdate } from "../workspace/record/update.ts";
import {
  inputsName,
  labelValue,
  type OwnedMeta,
  overflowName,
  ownedMeta,
  type WorkspaceRef,
} from "../workspace/resources/names.ts";
import { compress, decompress } from "./codec.ts";
import { MOVE_LABELS, removeSecret, withoutManagedFields } from "./parts.ts";

const RECORD_KEY = "record.json";
/** A Secret holds 1 MiB. A blob that would take the main one beyond this gets a Secret of its own. */
const BUDGET = 1_000_000;

export const blobKey = (id: string): string => `${id}.json.gz`;

export interface StoredRecord {
  /** Undefined when the Secret is missing or damaged. */
  record?: WorkspaceRecord;
  metadata?: ObjectMeta;
}

function readSecret(kube: Kube, { namespace }: WorkspaceRef, name: string): Promise<Secret | undefined> {
  return kube.get(secrets, { namespace, name });
}

export function recordIn(secret: Secret | undefined): WorkspaceRecord | undefined {
  const text = secret?.data?.[RECORD_KEY];
  return decodeRecord(text && Buffer.from(text, "base64").toString());
}

/** The record's Secret for a state that comes back from a copy. An unreadable record is left unchanged. */
export function asRestored(secret: Secret): Secret {
  const record = recordIn(secret);
  const text = Buffer.from(JSON.stringify({ ...record, restored: true })).toString("base64");
  return record ? { ...secret, data: { ...secret.data, [RECORD_KEY]: text } } : secret;
}

async function packedBlob(
  kube: Kube,
  ref: WorkspaceRef,
  main: Secret | undefined,
  id: string,
): Promise<string | undefined> {
  return main?.data?.[blobKey(id)] ?? (await readSecret(kube, ref, overflowName(ref, id)))?.data?.[blobKey(id)];
}

/** References to missing blobs are dropped, so that their content counts as lost and is rendered again. */
export async function readRecord(kube: Kube, ref: WorkspaceRef): Promise<StoredRecord> {
  const secret = await readSecret(kube, ref, inputsName(ref));
  if (!secret) return {};
  const metadata = withoutManagedFields(secret);
  if (isGoResourceOf(ref, metadata))
    throw new Error(
      `the Secret ${metadata.name} is the Go provider's; a running manager adopts it, unless the object is paused`,
    );
  if (metadata.labels?.[LABEL.suffix] !== ref.suffix || metadata.labels[LABEL.managed] !== "true") {
    throw new Error(`the Secret ${metadata.name} was not made by CAPTF for this object; rename or delete it`);
  }
  const record = recordIn(secret);
  if (!record) return { metadata };
  for (const id of blobsOf(record)) {
    if (await packedBlob(kube, ref, secret, id)) continue;
    if (record.inputs?.blob === id) record.inputs = undefined;
    if (record.pending?.blob === id) record.pending = undefined;
    if (record.previous?.blob === id) record.previous = undefined;
    if (record.exports === id) record.exports = undefined;
  }
  return { record, metadata };
}

/** In small pages, since a record may take a megabyte. */
export const RECORD_LIST_OPTIONS = {
  labelSelector: `${LABEL.managed}=true,${LABEL.suffix},${LABEL.identity}`,
  pageSize: 100,
};

/** Lists the records, and passes each to `take` unless it has blobs in other Secrets. */
export async function eachRecord(
  kube: Kube,
  { namespace, shard }: Partial<WorkspaceRef>,
  ownerOf: (metadata: ObjectMeta) => WorkspaceRef | undefined,
  take: (ref: WorkspaceRef, stored: StoredRecord) => void,
): Promise<void> {
  const labelSelector = RECORD_LIST_OPTIONS.labelSelector + (shard ? `,${LABEL.shard}=${shard}` : "");
  await kube.list(secrets, { ...RECORD_LIST_OPTIONS, labelSelector, namespace }, (secret) => {
    const ref = ownerOf(secret.metadata);
    const record = ref && secret.metadata.name === inputsName(ref) && recordIn(secret);
    if (record && blobsOf(record).every((id) => secret.data?.[blobKey(id)]))
      take(ref, { record, metadata: withoutManagedFields(secret) });
    return { metadata: { name: secret.metadata.name } };
  });
}

async function blobText(kube: Kube, ref: WorkspaceRef, id: string): Promise<string | undefined> {
  const packed = await packedBlob(kube, ref, await readSecret(kube, ref, inputsName(ref)), id);
  const raw = packed && (await decompress(Buffer.from(packed, "base64")));
  return Buffer.isBuffer(raw) ? raw.toString() : undefined;
}

/** The blobs that a record's Secrets hold, by ID. */
export async function blobsIn(held: Secret[]): Promise<RecordUpdate["blobs"]> {
  const blobs: RecordUpdate["blobs"] = {};
  for (const [key, packed] of held.flatMap(({ data }) => Object.entries(data ?? {}))) {
    const [id = ""] = key.split(".");
    const raw = key === blobKey(id) && (await decompress(Buffer.from(packed, "base64")));
    if (Buffer.isBuffer(raw)) blobs[id] = raw.toString();
  }
  return blobs;
}

export async function readBlob(kube: Kube, ref: WorkspaceRef, id: string): Promise<string> {
  const text = await blobText(kube, ref, id);
  if (text === undefined)
    throw new Error(`the Secret ${inputsName(ref)} is damaged; delete it to have the inputs rendered again`);
  return text;
}

/** Undefined if the Secret is damaged. */
export async function readRoot(kube: Kube, ref: WorkspaceRef, { blob }: StoredInputs): Promise<RootFiles | undefined> {
  const text = await blobText(kube, ref, blob);
  return text === undefined ? undefined : JSON.parse(text);
}

function protectedMeta(owner: WorkspaceRef, name: string, labels: Record<string, string> = {}): OwnedMeta {
  return ownedMeta(owner, name, { labels: { ...labels, ...MOVE_LABELS }, finalizers: [STATE_PROTECTION] });
}

/**
 * Stores a record in place of the one that was read, and fails with 409 if that has changed. Every run starts and ends
 * with such a write, so no decision made on an outdated record can take effect.
 */
export async function writeRecord(
  kube: Kube,
  owner: WorkspaceRef,
  { metadata: read }: StoredRecord,
  { record, blobs }: RecordUpdate,
  createdFor?: string,
): Promise<Secret> {
  const current = read && (await readSecret(kube, owner, read.name));
  if (current?.metadata.resourceVersion !== read?.resourceVersion) {
    throw new ApiError(409, "they have changed since they were read", "record the inputs");
  }
  const before = recordIn(current);
  const overflowing = (before ? blobsOf(before) : []).filter((id) => !current?.data?.[blobKey(id)]);

  const text = Buffer.from(JSON.stringify(record));
  const data: Record<string, string> = { [RECORD_KEY]: text.toString("base64") };
  let size = text.length;
  for (const id of blobsOf(record)) {
    const fresh = blobs[id];
    const packed = current?.data?.[blobKey(id)] ?? (fresh && (await compress(fresh)).toString("base64"));
    if (!packed) continue;
    const bytes = Buffer.byteLength(packed, "base64");
    if (size + bytes <= BUDGET && !overflowing.includes(id)) {
      data[blobKey(id)] = packed;
      size += bytes;
    } else {
      const metadata = protectedMeta(owner, overflowName(owner, id));
      await kube.apply(secrets, { metadata, type: "Opaque", data: { [blobKey(id)]: packed } });
    }
  }

  // The shard label on the record means that all the object's other resources have it, so an update never adds it.
  // A manager of another shard, or of none, removes it, since the Jobs that it makes lack that label.
  const { [LABEL.shard]: formerShard, ...labels } = current?.metadata.labels ?? {};
  const shard = !current || formerShard === owner.shard ? owner.shard : undefined;
  const wanted = protectedMeta({ ...owner, shard }, inputsName(owner), {
    [LABEL.identity]: labelValue(record.identity ?? ""),
  });
  const { [ANNOTATION.createdFor]: _, ...confirmed } = current?.metadata.annotations ?? {};
  const written = await (current
    ? kube.update(secrets, {
        ...current,
        data,
        metadata: {
          ...current.metadata,
          labels: { ...labels, ...wanted.labels },
          annotations: confirmed,
        },
      })
    : kube.create(secrets, {
        metadata: {
          ...wanted,
          annotations: { ...wanted.annotations, ...(createdFor && { [ANNOTATION.createdFor]: createdFor }) },
        },
        type: "Opaque",
        data,
      }));
  for (const id of overflowing.filter((old) => !blobsOf(record).includes(old))) {
    const surplus = await readSecret(kube, owner, overflowName(owner, id));
    if (surplus) await removeSecret(kube, surplus.metadata);
  }
  return written;
}
