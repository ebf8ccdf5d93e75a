import { ANNOTATION, LABEL } from "../api/keys.ts";
import { memoOf } from "../controllers/manager.ts";
import { type Job, type Lease, type Pod, pods, type Stored, secrets } from "../kube/builtin.ts";
import { noteOf, readLock } from "../state/lock.ts";
import { CLAIM_GRACE } from "../workspace/decide/active-run.ts";
import { decodeRun, type InputsRecord, type Run } from "../workspace/record/format.ts";
import { lockName, runLeaseName } from "../workspace/resources/names.ts";
import { jobEnd, obstacleOf, outcomeOf, podEnded, startedAt, troubleOf } from "../workspace/run/outcome.ts";
import type { RunView } from "../workspace/snapshot.ts";
import { within } from "./caches.ts";
import { readLive, type View } from "./context.ts";

export function runOf(object: Stored | undefined): Run | undefined {
  return decodeRun(object?.metadata.annotations?.[ANNOTATION.runInfo]);
}

/** The run Lease. One that the record does not vouch for may be a ghost in the cache, and is read live. */
export function observeLease(view: View, record: InputsRecord): Lease | undefined | Promise<Lease | undefined> {
  const { runLeases } = view.manager.caches;
  const cached = runLeases.get({ namespace: view.ref.namespace, name: runLeaseName(view.ref) });
  const vouched = record.run ? runOf(cached)?.job === record.run.job : !cached;
  return vouched ? cached : readLive(view, runLeases, runLeaseName(view.ref));
}

function cachedPod({ manager, key }: View, { job }: Run): Pod | undefined {
  return manager.caches.pods.by("key", key).find(({ metadata }) => metadata.labels?.[LABEL.jobName] === job);
}

function running({ manager, ref }: View, run: Run, job: Job | undefined, pod: Pod | undefined): RunView {
  const lock = manager.caches.locks.get({ namespace: ref.namespace, name: lockName(ref) });
  return { is: "running", run, trouble: troubleOf(run, job, pod, noteOf(lock)) };
}

async function unfinished(view: View, run: Run, job: Job, pod: Pod | undefined): Promise<RunView> {
  const {
    manager,
    read,
    ref: { namespace },
  } = view;
  if (job.metadata.deletionTimestamp || startedAt(pod) || (pod && podEnded(pod))) return running(view, run, job, pod);
  const key = { namespace, name: run.job };
  const secret = manager.caches.ownSecrets.get(key) ?? (await manager.kube.get(secrets, key));
  const [refusal] = read.by(
    pod ? manager.caches.mountFailures : manager.caches.createFailures,
    "about",
    within(namespace, pod?.metadata.name ?? run.job),
  );
  return { is: "starting", run, problem: obstacleOf(pod, refusal?.message), secretMissing: !secret };
}

async function follow(view: View, run: Run, lease: Lease | undefined): Promise<RunView> {
  const { manager, ref, object } = view;
  const { namespace } = ref;
  const memo = memoOf(manager, view.key);
  const job =
    manager.caches.jobs.get({ namespace, name: run.job }) ?? (await readLive(view, manager.caches.jobs, run.job));
  const cached = cachedPod(view, run);
  if (cached || memo.pod?.metadata.labels?.[LABEL.jobName] !== run.job) memo.pod = cached;
  if (job && !jobEnd(job)) return unfinished(view, run, job, cached);

  // An end is final, so the cache can be trusted on that. That there is no pod, only a live read can show.
  const labelSelector = `${LABEL.jobName}=${run.job}`;
  const all =
    job && cached && podEnded(cached) ? [cached] : (await manager.kube.list(pods, { namespace, labelSelector })).items;
  const live = all.find((one) => !podEnded(one));
  if (live) return running(view, run, job, live);
  const remains = { job, pod: all[0] ?? memo.pod, note: {}, leased: runOf(lease)?.job === run.job };
  const outcome = outcomeOf(run, remains);
  if (outcome.report) return { is: "ended", run, outcome };

  const note = noteOf(await readLock(manager.kube, ref));
  const existed = job || remains.pod || note.job === run.job || object.status?.activeJob?.name === run.job;
  if (!existed && manager.now() < run.startedAt + CLAIM_GRACE) return { is: "claimed", run };
  return { is: "ended", run, outcome: outcomeOf(run, { ...remains, note }) };
}

/** A Job that neither the record nor the Lease knows of still excludes every other, for as long as it runs. */
async function stray(view: View): Promise<RunView | undefined> {
  const { jobs } = view.manager.caches;
  for (const cached of [...jobs.by("key", view.key)].filter((job) => !jobEnd(job))) {
    const job = await readLive(view, jobs, cached.metadata.name);
    const run = runOf(job);
    if (job && run && !jobEnd(job)) return unfinished(view, run, job, cachedPod(view, run));
  }
  return undefined;
}

export function observeRun(view: View, record: InputsRecord, lease: Lease | undefined): Promise<RunView | undefined> {
  const claimed = runOf(lease);
  const run = record.run ?? (claimed?.job === record.last?.job ? undefined : claimed);
  if (run) return follow(view, run, lease);
  memoOf(view.manager, view.key).pod = undefined;
  return stray(view);
}
