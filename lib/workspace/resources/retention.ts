import { ANNOTATION } from "../../api/keys.ts";
import type { JobPolicy } from "../../api/schemas/jobs.ts";
import type { Job } from "../../kube/builtin.ts";
import { ownState, stateCondition } from "../decide/state.ts";
import { decodeRun } from "../record/format.ts";
import { jobEnd } from "../run/outcome.ts";
import type { Backup, Snapshot, StateSummary } from "../snapshot.ts";

const DEFAULT_HISTORY = 3;

/** The ended Jobs beyond the history limits. An operation's newest Job and its newest success always stay. */
export function jobsToPrune(jobs: Job[], policy: JobPolicy): Job[] {
  const ended = jobs.flatMap((job) => {
    const run = decodeRun(job.metadata.annotations?.[ANNOTATION.runInfo]);
    const end = jobEnd(job);
    return run && end && !job.metadata.deletionTimestamp ? [{ job, run, ok: end.type === "Complete" }] : [];
  });
  ended.sort((a, b) => b.run.startedAt - a.run.startedAt);
  return [...Map.groupBy(ended, ({ run }) => run.op).values()].flatMap((history) => {
    const successes = Math.max(1, policy.successfulJobsHistoryLimit ?? DEFAULT_HISTORY);
    const failures = Math.max(history[0]?.ok ? 0 : 1, policy.failedJobsHistoryLimit ?? DEFAULT_HISTORY);
    const old = [
      ...history.filter(({ ok }) => ok).slice(successes),
      ...history.filter(({ ok }) => !ok).slice(failures),
    ];
    return old.map(({ job }) => job);
  });
}

/** The state, if it should have a backup. One that a restore is to replace does even in doubt, so that the restore can be undone. */
export function stateToBackUp(snapshot: Snapshot, restoring: boolean): StateSummary | undefined {
  const state = snapshot.settings.stateBackups > 0 ? ownState(snapshot) : undefined;
  if (!state || restoring) return state;
  // The backups are about to be removed, and a late one would be left to the next object of this name.
  if (snapshot.object.metadata.deletionTimestamp && state.resources === 0) return undefined;
  return stateCondition(snapshot)?.status === "True" ? state : undefined;
}

/**
 * The backups, given newest first, beyond the limit. Spared are the `needed` serials, the newest that holds resources, and the last one
 * from before the inputs changed, which a run of refreshes or token rotations would otherwise push out.
 */
export function backupsToPrune(
  backups: Backup[],
  keep: number,
  baseHash: string | undefined,
  needed: (number | undefined)[] = [],
): Backup[] {
  const spared = [
    backups.find(({ resources }) => resources > 0),
    backups.find((backup) => backup.baseHash !== baseHash),
  ];
  return backups.slice(keep).filter((backup) => !spared.includes(backup) && !needed.includes(backup.serial));
}
