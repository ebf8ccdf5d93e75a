import { notice } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import { secrets } from "../../kube/builtin.ts";
import { hasCode } from "../../kube/errors.ts";
import type { Observation } from "../../observe/index.ts";
import { surplusBackupSecrets, takeBackup } from "../../state/backup.ts";
import { readState } from "../../state/read.ts";
import type { Start, Wait } from "../../workspace/decide/decision.ts";
import { requestedBackup } from "../../workspace/decide/restore.ts";
import { judgeState } from "../../workspace/decide/state.ts";
import { backupName } from "../../workspace/resources/names.ts";
import { backupsToPrune, stateToBackUp } from "../../workspace/resources/retention.ts";
import { tell } from "./writes.ts";

/** Copies a new serial, or else prunes. Tells whether it took a backup. Nothing is pruned while the state is in doubt. */
export async function keepBackups(observation: Observation, decision: Wait | Start): Promise<boolean> {
  const {
    manager: { kube, caches, log },
    snapshot,
  } = observation;
  const { ref, backups, settings, record, now } = snapshot;
  const { kind } = ref;
  const state = stateToBackUp(snapshot, decision.do === "start" && decision.op === "restore");
  if (!state) return false;

  if (state.serial > 0 && !backups.some(({ serial }) => serial === state.serial)) {
    const { content } = await readState(kube, ref);
    if (content.is !== "read" || content.serial !== state.serial || content.lineage !== state.lineage) return false;
    try {
      for (const metadata of await takeBackup(
        kube,
        ref,
        content,
        record.inputs?.baseHash,
        now,
        snapshot.object.metadata.uid,
      ))
        caches.ownSecrets.put({ metadata });
    } catch (error) {
      // A full quota must not stop the destroy that would free it.
      if (!hasCode(error, 403, 422)) throw error;
      log.warn(`The state was not backed up: ${error.detail}`, { object: `${kind}/${ref.namespace}/${ref.name}` });
      tell(observation, sample("captf_state_backups_total", { kind, result: "skipped" }));
      return false;
    }
    tell(
      observation,
      notice("StateBackedUp", `Backed up serial ${state.serial}.`),
      sample("captf_state_backups_total", { kind, result: "taken" }),
    );
    return true;
  }

  if (judgeState(snapshot)?.status !== "True") return false;
  const old = backupsToPrune(backups, settings.stateBackups, record.inputs?.baseHash, [
    state.serial,
    requestedBackup(snapshot)?.serial,
  ]);
  const kept = backups.filter((backup) => !old.includes(backup));
  for (const meta of surplusBackupSecrets(
    ref,
    observation.secrets,
    kept,
    Math.max(state.serial, backups[0]?.serial ?? 0),
  )) {
    const head = old.some(({ serial }) => meta.name === backupName(ref, serial));
    const deleted = await kube.delete(secrets, meta, { preconditions: { uid: meta.uid } });
    if (deleted && head) tell(observation, sample("captf_state_backups_total", { kind, result: "pruned" }));
  }
  return false;
}
