import { z } from "zod";
import { ANNOTATION, LABEL } from "../api/keys.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { timestamp } from "../encoding/text.ts";
import { memoize } from "../io/memoize.ts";
import { secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import { backupName, partName, type WorkspaceRef } from "../workspace/resources/names.ts";
import type { Backup } from "../workspace/snapshot.ts";
import { decompress, PART_BYTES } from "./codec.ts";
import { chainSecrets, readChain, withoutManagedFields } from "./parts.ts";
import type { ReadableState } from "./read.ts";

const BACKUP_INFO = "captf.io/backup";

const backupInfo = z.object({
  serial: z.int().min(0),
  lineage: z.string(),
  checksum: z.string(),
  takenAt: z.iso.datetime(),
  bytes: z.int().min(1),
  resources: z.int(),
  inputsHash: z.string().optional(),
  baseHash: z.string().optional(),
});

export function backupSecretNames(ref: WorkspaceRef, { serial, bytes }: Backup): string[] {
  return Array.from({ length: Math.ceil(bytes / PART_BYTES) }, (_, index) => partName(backupName(ref, serial), index));
}

const decodeInfo = memoize(256, (text: string) => backupInfo.safeParse(parseOrUndefined(text)).data);

export function backupInfoOf({ annotations }: ObjectMeta): Backup | undefined {
  const text = annotations?.[BACKUP_INFO];
  return text === undefined ? undefined : decodeInfo(text);
}

/** The complete backups among an object's Secrets, newest first. */
export function listBackups(ref: WorkspaceRef, owned: ObjectMeta[]): Backup[] {
  const names = new Set(owned.map(({ name }) => name));
  return owned
    .flatMap((metadata) => {
      const backup = backupInfoOf(metadata);
      // A module can annotate its own Secrets, but cannot create one of this name.
      return backup && metadata.name === backupName(ref, backup.serial) ? [backup] : [];
    })
    .filter((backup) => backupSecretNames(ref, backup).every((name) => names.has(name)))
    .sort((a, b) => b.serial - a.serial);
}

/**
 * The Secrets of backups that are not among those to keep: pruned ones, and incomplete copies. A copy above
 * every known serial is one that `ctl` is still writing.
 */
export function surplusBackupSecrets(
  ref: WorkspaceRef,
  owned: ObjectMeta[],
  keep: Backup[],
  highest: number,
): ObjectMeta[] {
  const kept = new Set(keep.flatMap((backup) => backupSecretNames(ref, backup)));
  const prefix = backupName(ref, "");
  return owned.filter(
    ({ name }) =>
      name.startsWith(prefix) && !kept.has(name) && !(Number.parseInt(name.slice(prefix.length), 10) > highest),
  );
}

/** The metadata of an object's Secrets, other than its state. */
export async function listOwned(kube: Kube, { namespace, suffix }: WorkspaceRef): Promise<ObjectMeta[]> {
  const labelSelector = `${LABEL.suffix}=${suffix},!tfstate`;
  const { items } = await kube.list(secrets, { namespace, labelSelector, metadataOnly: true });
  return items.map(({ metadata }) => metadata);
}

export async function readBackup(kube: Kube, ref: WorkspaceRef, backup: Backup): Promise<Buffer> {
  const { packed, checksum } = await readChain(kube, ref.namespace, backupName(ref, backup.serial));
  const raw = checksum === backup.checksum && (await decompress(packed));
  if (!Buffer.isBuffer(raw)) throw new Error(`the backup of serial ${backup.serial} is damaged; choose another`);
  return raw;
}

/** The head is written last, so an incomplete copy is never listed. */
export async function takeBackup(
  kube: Kube,
  owner: WorkspaceRef,
  state: Omit<ReadableState, "outputs" | "is">,
  baseHash: string | undefined,
  now: number,
  createdFor?: string,
): Promise<ObjectMeta[]> {
  const { serial, lineage, bytes, resources, inputsHash, checksum, packed } = state;
  const backup: Backup = { serial, lineage, takenAt: timestamp(now), checksum, bytes, resources, inputsHash, baseHash };
  const marks = { [BACKUP_INFO]: JSON.stringify(backup), ...(createdFor && { [ANNOTATION.createdFor]: createdFor }) };
  const written: ObjectMeta[] = [];
  for (const secret of chainSecrets(owner, backupName(owner, serial), packed, marks).reverse())
    written.push(withoutManagedFields(await kube.apply(secrets, secret)));
  return written;
}
