import { LABEL } from "../../lib/api/keys.ts";
import { timestamp } from "../../lib/encoding/text.ts";
import { resourceOf } from "../../lib/kube/manifests.ts";
import { jobEnd, podEnded, SOURCE_CONTAINER } from "../../lib/workspace/run/outcome.ts";
import { Process } from "./clock.ts";

/** A finalizer that keeps a pod until the model's kubelet has stopped it. */
const KUBELET = "model/kubelet";

/** What runs in a pod. A subclass has `run`, and `shutdown.begin` for when the pod is deleted. */
export class Container extends Process {
  constructor(site, pod) {
    super(pod.metadata.name);
    Object.assign(this, { site, world: site.world, pod: pod.metadata });
  }

  kill() {
    this.world.count("killed runner");
    this.end({ exitCode: 137, reason: "OOMKilled" });
  }

  end(terminated) {
    this.alive = false;
    this.world.runners.delete(this);
    this.world.checks.runnerEnded(this);
    const { clock, api } = this.site;
    const report = () => {
      const state = { running: null, terminated: { ...terminated, startedAt: this.startedAt } };
      const containerStatuses = [{ name: SOURCE_CONTAINER, state }];
      const status = { phase: terminated.exitCode === 0 ? "Succeeded" : "Failed", containerStatuses };
      api.patch("pods", this.pod, { status });
    };
    clock.after(clock.upTo(300), report, clock.world);
  }
}

/** One pass of the kubelet. */
function syncPods(site) {
  const { api, clock, world } = site;
  for (const pod of api.list("pods")) {
    const { metadata, status } = pod;
    const job = api.get("jobs", { ...metadata, name: metadata.labels[LABEL.jobName] });
    const runner = [...world.runners].find((one) => one.site === site && one.name === metadata.name);
    if (!metadata.deletionTimestamp) {
      if (!job || job.metadata.deletionTimestamp) api.delete("pods", metadata);
      else if (status.phase === "Pending") startPod(site, pod, job);
    } else if (runner) {
      if (!runner.stopping) runner.stopping = clock.after(0, runner.shutdown.begin, runner);
    } else if (status.phase !== "Running") api.patch("pods", metadata, { metadata: { finalizers: null } });
  }
}

function startPod(site, pod, job) {
  const { api, clock, world } = site;
  const mounted = pod.spec.volumes.flatMap(({ secret }) =>
    secret ? [api.get("secrets", { ...job.metadata, name: secret.secretName })] : [],
  );
  if (mounted.includes(undefined)) {
    const isPending = () => api.get("pods", pod.metadata)?.status.phase === "Pending";
    const expire = () => isPending() && api.delete("pods", pod.metadata);
    return clock.after(job.spec.activeDeadlineSeconds * 1000, expire, clock.world);
  }
  const runner = site.createRunner(pod, mounted[0]);
  runner.startedAt = timestamp(clock.now);
  const containerStatuses = [{ name: SOURCE_CONTAINER, state: { running: { startedAt: runner.startedAt } } }];
  api.patch("pods", pod.metadata, { status: { phase: "Running", containerStatuses } });
  world.checks.runnerStarts(runner);
  world.runners.add(runner);
  clock.after(0, () => runner.run(), runner);
}

/** One pass of the Job controller and the garbage collector. */
function syncJobs({ api, clock }) {
  for (const job of api.list("jobs")) {
    const { name, namespace, deletionTimestamp, ownerReferences } = job.metadata;
    const [pod] = api.list("pods", `${LABEL.jobName}=${name}`);
    const [reference] = ownerReferences;
    const owner = api.get(resourceOf(reference).plural, { namespace, name: reference.name });
    const end = (type) => {
      const conditions = [{ type, status: "True", lastTransitionTime: timestamp(clock.now) }];
      api.patch("jobs", job.metadata, { status: { conditions } });
    };
    if (deletionTimestamp) {
      if (!pod) api.patch("jobs", job.metadata, { metadata: { finalizers: null } });
    } else if (owner?.metadata.uid !== reference.uid) api.delete("jobs", job.metadata);
    else if (!job.status) {
      const { metadata, spec } = job.spec.template;
      const labels = { ...metadata.labels, [LABEL.jobName]: name };
      const own = { namespace, name: `${name}-model`, labels, finalizers: [KUBELET] };
      api.create("pods", { metadata: own, spec, status: { phase: "Pending" } });
      api.patch("jobs", job.metadata, { status: { active: 1 } });
    } else if (!jobEnd(job) && (!pod || podEnded(pod))) end(pod?.status.phase === "Succeeded" ? "Complete" : "Failed");
  }
}

export function syncNode(site) {
  syncPods(site);
  syncJobs(site);
}
