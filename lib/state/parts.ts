import { createHash } from "node:crypto";
import { ANNOTATION, LABEL, STATE_PROTECTION } from "../api/keys.ts";
import { type Secret, secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import {
  MAX_PARTS,
  type OwnedMeta,
  ownedMeta,
  partName,
  stateName,
  type WorkspaceRef,
} from "../workspace/resources/names.ts";
import { PART_BYTES, splitIntoParts } from "./codec.ts";

export const STATE_KEY = "tfstate";
const SUFFIX_LABEL = "tfstateSecretSuffix";
export const CHECKSUM_ANNOTATION = "captf.io/checksum";

/**
 * The labels by which Terraform's kubernetes backend finds a state. It lists by them, so no other Secret may have them.
 */
export function backendLabels({ suffix }: WorkspaceRef): Record<string, string> {
  return {
    tfstate: "true",
    [SUFFIX_LABEL]: suffix,
    tfstateWorkspace: "default",
    "app.kubernetes.io/managed-by": "terraform",
  };
}

/** Makes `clusterctl move` copy a Secret. */
export const MOVE_LABELS = { [LABEL.move]: "" };

export function statePartMeta(owner: WorkspaceRef, index: number, inputsHash?: string): OwnedMeta {
  return ownedMeta(owner, partName(stateName(owner), index), {
    labels: { ...backendLabels(owner), ...MOVE_LABELS },
    annotations: { encoding: "gzip", ...(index === 0 && inputsHash && { [ANNOTATION.inputsHash]: inputsHash }) },
    finalizers: [STATE_PROTECTION],
  });
}

/** Whether a Secret has all of an owner's labels, and is not marked as left behind by another. */
export function isClaimed({ labels }: ObjectMeta, wanted: Record<string, string> = {}): boolean {
  return !labels?.[LABEL.retainedFrom] && Object.entries(wanted).every(([key, value]) => labels?.[key] === value);
}

export function partSecret(metadata: ObjectMeta, content: Buffer): Secret {
  return { metadata, type: "Opaque", data: { [STATE_KEY]: content.toString("base64") } };
}

/** The Secrets of a backup or a staged state, head first. Only the head has the annotations. */
export function chainSecrets(
  owner: WorkspaceRef,
  head: string,
  packed: Buffer,
  annotations: Record<string, string>,
): Secret[] {
  return splitIntoParts(packed).map((content, index) => {
    const extra = { labels: MOVE_LABELS, annotations: index === 0 ? annotations : {} };
    return partSecret(ownedMeta(owner, partName(head, index), extra), content);
  });
}

export function partContent(secret: Secret): Buffer {
  return Buffer.from(secret.data?.[STATE_KEY] ?? "", "base64");
}

export interface SecretChain {
  /** The head and its parts, up to the first short one. */
  parts: Secret[];
  packed: Buffer;
  checksum: string;
}

/** Reads by name, since a runner may not list. */
export async function readChain(kube: Kube, namespace: string, head: string): Promise<SecretChain> {
  const parts: Secret[] = [];
  const contents: Buffer[] = [];
  const hash = createHash("sha256");
  while (parts.length < MAX_PARTS && (contents.at(-1)?.length ?? PART_BYTES) === PART_BYTES) {
    const secret = await kube.get(secrets, { namespace, name: partName(head, parts.length) });
    if (!secret) break;
    parts.push(secret);
    const content = partContent(secret);
    contents.push(content);
    hash.update(content);
  }
  return { parts, packed: Buffer.concat(contents), checksum: hash.digest("hex") };
}

/** The parts from the given index up to the first missing one. */
export async function readPartsFrom(kube: Kube, namespace: string, head: string, from: number): Promise<Secret[]> {
  const tail: Secret[] = [];
  for (let index = from; index < MAX_PARTS; index++) {
    const secret = await kube.get(secrets, { namespace, name: partName(head, index) });
    if (!secret) break;
    tail.push(secret);
  }
  return tail;
}

/** For metadata that is kept in memory, of which the managed fields would be the larger part. */
export function withoutManagedFields({ metadata: { managedFields: _, ...metadata } }: Secret): ObjectMeta {
  return metadata;
}

export function withoutProtection({ finalizers = [] }: ObjectMeta): string[] {
  return finalizers.filter((finalizer) => finalizer !== STATE_PROTECTION);
}

/** Deletes a Secret as it was read, its protection included. */
export async function removeSecret(kube: Kube, metadata: ObjectMeta): Promise<void> {
  if (metadata.finalizers?.includes(STATE_PROTECTION)) {
    const patch = { metadata: { resourceVersion: metadata.resourceVersion, finalizers: withoutProtection(metadata) } };
    await kube.patch(secrets, metadata, patch).catch(ignoring(404));
  }
  if (!metadata.deletionTimestamp) await kube.delete(secrets, metadata, { preconditions: { uid: metadata.uid } });
}
