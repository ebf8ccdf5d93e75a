import { ANNOTATION } from "../api/keys.ts";
import { sha256 } from "../encoding/json.ts";
import { type Secret, secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import type { WorkspaceRef } from "../workspace/resources/names.ts";
import { stagingName } from "../workspace/resources/names.ts";
import { splitIntoParts } from "./codec.ts";
import { CHECKSUM_ANNOTATION, chainSecrets, partSecret, readPartsFrom, removeSecret, statePartMeta } from "./parts.ts";
import { REPLACES_ANNOTATION, type StoredState } from "./read.ts";

export interface NewState {
  packed: Buffer;
  inputsHash?: string;
}

/** One name for all writers, so that their server-side applies do not conflict. */
const FIELDS = { fieldManager: "captf-state" };

function replacing(existing: Secret, wanted: Secret): Secret {
  const { [ANNOTATION.inputsHash]: _, ...annotations } = existing.metadata.annotations ?? {};
  const { labels, finalizers = [], deletionTimestamp } = existing.metadata;
  return {
    ...existing,
    data: wanted.data,
    metadata: {
      ...existing.metadata,
      labels: { ...labels, ...wanted.metadata.labels },
      annotations: { ...annotations, ...wanted.metadata.annotations },
      // The API server refuses a new finalizer on a terminating object.
      finalizers: deletionTimestamp ? finalizers : [...new Set([...finalizers, ...(wanted.metadata.finalizers ?? [])])],
    },
  };
}

/** The head goes first, and only if it is unchanged since it was read. That rejects a writer with an outdated state. */
async function writeMain(
  kube: Kube,
  owner: WorkspaceRef,
  present: Secret[],
  { packed, inputsHash }: NewState,
): Promise<Secret[]> {
  const left = new Map(present.map((secret) => [secret.metadata.name, secret]));
  const written: Secret[] = [];
  for (const [index, content] of splitIntoParts(packed).entries()) {
    const wanted = partSecret(statePartMeta(owner, index, inputsHash), content);
    const existing = left.get(wanted.metadata.name);
    left.delete(wanted.metadata.name);
    written.push(
      await (existing
        ? kube.update(secrets, replacing(existing, wanted))
        : kube.apply(secrets, wanted, { ...FIELDS, force: index > 0 })),
    );
  }
  // From the end, so that an interruption leaves no gap for a reader to stop at.
  for (const { metadata } of [...left.values()].reverse()) await removeSecret(kube, metadata);
  return written;
}

async function stage(
  kube: Kube,
  owner: WorkspaceRef,
  { packed, inputsHash }: NewState,
  replaces: string,
): Promise<void> {
  const marks = {
    [CHECKSUM_ANNOTATION]: sha256(packed),
    [REPLACES_ANNOTATION]: replaces,
    ...(inputsHash && { [ANNOTATION.inputsHash]: inputsHash }),
  };
  for (const secret of chainSecrets(owner, stagingName(owner), packed, marks))
    await kube.apply(secrets, secret, FIELDS);
}

async function unstage(kube: Kube, owner: WorkspaceRef): Promise<void> {
  const set = await readPartsFrom(kube, owner.namespace, stagingName(owner), 0);
  for (const { metadata } of set.reverse()) await removeSecret(kube, metadata);
}

/** Finishes or discards what an interrupted write left, and returns the main Secrets as they then are. */
export async function repairState(
  kube: Kube,
  owner: WorkspaceRef,
  { content, parts, strays, staging }: StoredState,
): Promise<Secret[]> {
  let present = [...parts, ...strays];
  if (staging === "newest" && content.is === "read") present = await writeMain(kube, owner, present, content);
  else if (content.is === "read") {
    for (const { metadata } of strays.toReversed()) await removeSecret(kube, metadata);
    present = parts;
  }
  if (staging !== "none") await unstage(kube, owner);
  return present;
}

/**
 * Replaces a state of one Secret with another such state, in one write and with no read. Returns nothing, and has written
 * nothing, if either state is larger or the Secret has changed.
 */
export async function replaceSmallState(
  kube: Kube,
  owner: WorkspaceRef,
  parts: Secret[],
  next: NewState,
): Promise<Secret[] | undefined> {
  if (parts.length !== 1 || splitIntoParts(next.packed).length !== 1) return undefined;
  return writeMain(kube, owner, parts, next).catch(ignoring(404, 409));
}

/**
 * Replaces the state that was read. Interrupted at any point, it leaves the old or the new state readable. It fails with 409 when
 * the state has changed since; after any failure, read again. Returns the main Secrets.
 */
export async function writeState(
  kube: Kube,
  owner: WorkspaceRef,
  stored: StoredState,
  next: NewState,
): Promise<Secret[]> {
  const present = await repairState(kube, owner, stored);
  const single = present.length <= 1 && splitIntoParts(next.packed).length === 1;
  if (!single) await stage(kube, owner, next, stored.content.is === "read" ? stored.content.checksum : "");
  const written = await writeMain(kube, owner, present, next);
  if (!single) await unstage(kube, owner);
  return written;
}
