import { LABEL } from "../api/keys.ts";
import type { Job, Pod } from "../kube/builtin.ts";
import { jobs, pods, secrets } from "../kube/builtin.ts";
import type { ObjectKey } from "../kube/resource.ts";
import { keyOf } from "../kube/resource.ts";
import { containerStartTime, jobEnd, podEnded, startProblemOf } from "../workspace/run/outcome.ts";
import type { StartProblem } from "../workspace/snapshot.ts";
import { indexKey } from "./caches.ts";
import type { TrackedReader } from "./dependencies.ts";
import type { Observer } from "./observer.ts";

/** A Job has `ended` once nothing of it can run any more, which is also so if it is gone or was never made. */
export type ObservedJob = { job?: Job; pod?: Pod } & (
  | { is: "starting"; problem?: StartProblem; secretMissing: boolean }
  | { is: "running" }
  | { is: "ended" }
);

async function readJob({ kube, caches }: Observer, key: ObjectKey): Promise<Job | undefined> {
  const job = await kube.get(jobs, key);
  return job && caches.jobs.put(job);
}

async function listPods({ kube }: Observer, { namespace, name }: ObjectKey): Promise<Pod[]> {
  return (await kube.list(pods, { namespace, labelSelector: `${LABEL.jobName}=${name}` })).items;
}

function cachedPod({ caches }: Observer, job: ObjectKey): Pod | undefined {
  return caches.pods.by("job", keyOf(job)).next().value;
}

/** For a Job that has not ended. */
export async function observeActiveJob(observer: Observer, job: Job, read: TrackedReader): Promise<ObservedJob> {
  const { kube, caches } = observer;
  const { namespace, name, deletionTimestamp } = job.metadata;
  const pod = caches.jobs.selects(job)
    ? cachedPod(observer, job.metadata)
    : (await listPods(observer, job.metadata))[0];
  if (deletionTimestamp || containerStartTime(pod) || (pod && podEnded(pod))) return { is: "running", job, pod };
  const secret = caches.ownSecrets.get({ namespace, name }) ?? (await kube.get(secrets, { namespace, name }));
  const failures = pod ? caches.mountFailures : caches.createFailures;
  const [refusal] = read.by(failures, "about", indexKey(namespace, pod?.metadata.name ?? name));
  return { is: "starting", job, pod, problem: startProblemOf(pod, refusal?.message), secretMissing: !secret };
}

export async function observeJob(observer: Observer, key: ObjectKey, read: TrackedReader): Promise<ObservedJob> {
  const job = observer.caches.jobs.get(key) ?? (await readJob(observer, key));
  if (job && !jobEnd(job)) return observeActiveJob(observer, job, read);
  // An end is final, so the cache can be trusted on that. That there is no pod, only a live read can show.
  const cached = cachedPod(observer, key);
  if (job && cached && podEnded(cached)) return { is: "ended", job, pod: cached };
  const items = await listPods(observer, key);
  const live = items.find((pod) => !podEnded(pod));
  return live ? { is: "running", job, pod: live } : { is: "ended", job, pod: items[0] ?? cached };
}
