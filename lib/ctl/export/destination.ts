import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { fingerprint, sha256 } from "../../encoding/json.ts";
import type { StateFingerprint } from "../../export/bundle.ts";
import { adapterOf } from "../../kinds/index.ts";
import type { Kube } from "../../kube/client.ts";
import { listBackups, listOwned } from "../../state/backup.ts";
import { classifyLock, readLock } from "../../state/lock.ts";
import { readState, type StoredState, stateFileOf } from "../../state/read.ts";
import { readRecord } from "../../state/records.ts";
import type { WorkspaceRecord } from "../../workspace/record/format.ts";
import type { WorkspaceRef } from "../../workspace/resources/names.ts";
import type { Backup, ObservedLock } from "../../workspace/snapshot.ts";

/** What the management cluster has already, where a bundle is to go. */
export interface ImportDestination {
  object?: TerraformObject;
  /** None if the state is missing or broken. */
  version?: StateFingerprint;
  /** A fingerprint of each of the state's Secrets, by name. */
  parts: Record<string, string>;
  record?: WorkspaceRecord;
  /** The export that the record came from. */
  importedFrom?: string;
  backups: Backup[];
  lock: ObservedLock["is"];
}

export async function fingerprintState(state: StoredState): Promise<Pick<ImportDestination, "version" | "parts">> {
  const { content } = state;
  const found = [...state.parts, ...state.strays];
  const parts = Object.fromEntries(found.map(({ metadata, data }) => [metadata.name, fingerprint(data)]));
  if (content.is !== "read") return { parts };
  const { lineage, serial, inputsHash } = content;
  return { version: { lineage, serial, digest: sha256(await stateFileOf(content)), inputsHash }, parts };
}

export async function readDestination(kube: Kube, ref: WorkspaceRef): Promise<ImportDestination> {
  const [object, state, { record, metadata }, owned, lease] = await Promise.all([
    kube.get(adapterOf(ref.kind).resource, ref),
    readState(kube, ref),
    readRecord(kube, ref),
    listOwned(kube, ref),
    readLock(kube, ref),
  ]);
  return {
    object,
    ...(await fingerprintState(state)),
    record,
    importedFrom: metadata?.annotations?.[ANNOTATION.imported],
    backups: listBackups(ref, owned),
    lock: (await classifyLock(kube, ref, lease)).is,
  };
}
