import { newEvent } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import { secrets } from "../../kube/builtin.ts";
import { hasCode } from "../../kube/errors.ts";
import { keyOf } from "../../kube/resource.ts";
import { surplusBackupSecrets, takeBackup } from "../../state/backup.ts";
import { readState } from "../../state/read.ts";
import { backupName } from "../../workspace/resources/names.ts";
import type { Backup, StateSummary } from "../../workspace/snapshot.ts";
import type { ManagerObservation } from "../manager.ts";
import { emit } from "./writes.ts";

/** Copies the state, if that still is the one that was observed. Returns whether it did. */
export async function backUpState(observation: ManagerObservation, state: StateSummary): Promise<boolean> {
  const { kube, caches, log } = observation.manager;
  const { ref, record, object, now } = observation.snapshot;
  const { kind } = ref;
  const { content } = await readState(kube, ref);
  if (content.is !== "read" || content.serial !== state.serial || content.lineage !== state.lineage) return false;
  try {
    const written = await takeBackup(kube, ref, content, record.inputs?.baseHash, now, object.metadata.uid);
    for (const metadata of written) caches.ownSecrets.put({ metadata });
  } catch (error) {
    // A full quota must not stop the destroy that would free it.
    if (!hasCode(error, 403, 422)) throw error;
    log.warn(`The state was not backed up: ${error.detail}`, { object: `${kind}/${keyOf(ref)}` });
    emit(observation, sample("captf_state_backups_total", { kind, result: "skipped" }));
    return false;
  }
  emit(
    observation,
    newEvent("StateBackedUp", `Backed up serial ${state.serial}.`),
    sample("captf_state_backups_total", { kind, result: "taken" }),
  );
  return true;
}

export async function pruneBackups(observation: ManagerObservation, kept: Backup[], newest: number): Promise<void> {
  const { ref, backups } = observation.snapshot;
  for (const meta of surplusBackupSecrets(ref, observation.secrets, kept, newest)) {
    const head = backups.some(({ serial }) => meta.name === backupName(ref, serial));
    const deleted = await observation.manager.kube.delete(secrets, meta, { preconditions: { uid: meta.uid } });
    if (deleted && head) emit(observation, sample("captf_state_backups_total", { kind: ref.kind, result: "pruned" }));
  }
}
