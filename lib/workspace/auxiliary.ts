import type { Operation } from "../api/contract.ts";
import type { Job, Secret } from "../kube/builtin.ts";
import type { Start, Wait } from "./decide/decision.ts";
import { requestedBackup } from "./decide/restore.ts";
import { ownState, retainedByAnother, stateCondition } from "./decide/state.ts";
import { kindStatusOf, readOutputs } from "./outputs/read.ts";
import type { RecordUpdate } from "./record/update.ts";
import { updateRecord } from "./record/update.ts";
import type { ObjectPatch } from "./resources/object-patch.ts";
import { objectPatch } from "./resources/object-patch.ts";
import { outputSecretUpdate } from "./resources/output-secret.ts";
import { backupsToPrune, jobsToPrune, stateToBackUp } from "./resources/retention.ts";
import type { Backup, Snapshot, StateSummary } from "./snapshot.ts";
import type { OwnerPatch } from "./workspace.ts";

/** What should be written beside a run or the status, given a decision to wait or to start. */
interface AuxiliaryEffects {
  /** The operation for which the workspace should hold its side of the gate while it waits. */
  reserveFor?: Operation;
  patch?: ObjectPatch;
  /** Left out while a move may be copying the Secrets, and for Secrets that another object retained. */
  stored?: StoredEffects;
}

export interface StoredEffects {
  update: RecordUpdate;
  /** The state reads, and is this object's. */
  ownsState: boolean;
  /** The state whose serial has no backup yet. */
  backUp?: StateSummary;
  /** The backups that should stay, of those up to the newest serial. Left out while the state is in doubt. */
  prune?: { kept: Backup[]; newest: number };
  outputSecret?: Secret;
  ownerPatch?: OwnerPatch;
  oldJobs: Job[];
}

function backupEffects(snapshot: Snapshot, restoring: boolean): Pick<StoredEffects, "backUp" | "prune"> {
  const { backups, settings, record } = snapshot;
  const state = stateToBackUp(snapshot, restoring);
  if (!state) return {};
  if (state.serial > 0 && !backups.some(({ serial }) => serial === state.serial)) return { backUp: state };
  if (stateCondition(snapshot)?.status !== "True") return {};
  const needed = [state.serial, requestedBackup(snapshot)?.serial];
  const old = backupsToPrune(backups, settings.stateBackups, record.inputs?.baseHash, needed);
  const kept = backups.filter((backup) => !old.includes(backup));
  return { prune: { kept, newest: Math.max(state.serial, backups[0]?.serial ?? 0) } };
}

export function auxiliaryEffects(snapshot: Snapshot, decision: Wait | Start, jobs: Job[]): AuxiliaryEffects {
  const always = {
    reserveFor:
      decision.do === "wait" && decision.reason === "WaitingForMachineOperations" ? decision.wanted : undefined,
    patch: objectPatch(snapshot, decision),
  };
  if (decision.reason === "Paused" || retainedByAnother(snapshot)) return always;
  const outputs = readOutputs(snapshot);
  return {
    ...always,
    stored: {
      update: updateRecord(snapshot),
      ownsState: ownState(snapshot) !== undefined,
      ...backupEffects(snapshot, decision.do === "start" && decision.op === "restore"),
      outputSecret: outputSecretUpdate(snapshot, outputs),
      ownerPatch: kindStatusOf(snapshot).ownerPatch,
      oldJobs: snapshot.run ? [] : jobsToPrune(jobs, snapshot.effective.jobs),
    },
  };
}
