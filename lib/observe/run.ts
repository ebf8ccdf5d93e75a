import { ANNOTATION, LABEL } from "../api/keys.ts";
import type { Lease } from "../kube/builtin.ts";
import type { KubeObject } from "../kube/resource.ts";
import { readLock, runnerNoteOf } from "../state/lock.ts";
import { CLAIM_GRACE } from "../workspace/decide/active-run.ts";
import { decodeRun, type Run, type WorkspaceRecord } from "../workspace/record/format.ts";
import { lockName, runLeaseName } from "../workspace/resources/names.ts";
import { jobEnd, outcomeOf, runProblemOf } from "../workspace/run/outcome.ts";
import type { ObservedRun } from "../workspace/snapshot.ts";
import { type ObserveContext, readLive } from "./context.ts";
import type { ObservedJob } from "./jobs.ts";
import { observeActiveJob, observeJob } from "./jobs.ts";
import { readCacheOf } from "./observer.ts";

export function runOf(object: KubeObject | undefined): Run | undefined {
  return decodeRun(object?.metadata.annotations?.[ANNOTATION.runInfo]);
}

/** The run Lease. One that disagrees with the record may be stale in the cache, and is read live. */
export function observeLease(
  context: ObserveContext,
  record: WorkspaceRecord,
): Lease | undefined | Promise<Lease | undefined> {
  const { runLeases } = context.manager.caches;
  const cached = runLeases.get({ namespace: context.ref.namespace, name: runLeaseName(context.ref) });
  const agrees = record.run ? runOf(cached)?.job === record.run.job : !cached;
  return agrees ? cached : readLive(context, runLeases, runLeaseName(context.ref));
}

function activeRun({ manager, ref }: ObserveContext, run: Run, observed: ObservedJob): ObservedRun {
  if (observed.is === "starting")
    return { is: "starting", run, problem: observed.problem, secretMissing: observed.secretMissing };
  const lock = manager.caches.locks.get({ namespace: ref.namespace, name: lockName(ref) });
  return { is: "running", run, trouble: runProblemOf(run, observed.job, observed.pod, runnerNoteOf(lock)) };
}

async function follow(context: ObserveContext, run: Run, lease: Lease | undefined): Promise<ObservedRun> {
  const { manager, read, ref, object } = context;
  const cache = readCacheOf(manager, context.key);
  const observed = await observeJob(manager, { namespace: ref.namespace, name: run.job }, read);
  const { job, pod } = observed;
  if (pod || cache.pod?.metadata.labels?.[LABEL.jobName] !== run.job) cache.pod = pod;
  if (observed.is !== "ended") return activeRun(context, run, observed);
  const evidence = { job, pod: cache.pod, note: {}, leased: runOf(lease)?.job === run.job };
  const outcome = outcomeOf(run, evidence);
  if (outcome.report) return { is: "ended", run, outcome };
  const note = runnerNoteOf(await readLock(manager.kube, ref));
  const existed = job || evidence.pod || note.job === run.job || object.status?.activeJob?.name === run.job;
  if (!existed && manager.now() < run.startedAt + CLAIM_GRACE) return { is: "claimed", run };
  return { is: "ended", run, outcome: outcomeOf(run, { ...evidence, note }) };
}

/** A Job that neither the record nor the Lease knows of still excludes every other, for as long as it runs. */
async function unrecordedRun(context: ObserveContext): Promise<ObservedRun | undefined> {
  const { manager, read, key } = context;
  for (const cached of [...manager.caches.jobs.by("active", key)]) {
    const job = await readLive(context, manager.caches.jobs, cached.metadata.name);
    const run = runOf(job);
    if (job && run && !jobEnd(job)) return activeRun(context, run, await observeActiveJob(manager, job, read));
  }
  return undefined;
}

export function observeRun(
  context: ObserveContext,
  record: WorkspaceRecord,
  lease: Lease | undefined,
): Promise<ObservedRun | undefined> {
  const claimed = runOf(lease);
  const run = record.run ?? (claimed?.job === record.last?.job ? undefined : claimed);
  if (run) return follow(context, run, lease);
  readCacheOf(context.manager, context.key).pod = undefined;
  return unrecordedRun(context);
}
