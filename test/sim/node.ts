import { LABEL } from "../../lib/api/keys.ts";
import { timestamp } from "../../lib/encoding/text.ts";
import { refOf } from "../../lib/kinds/index.ts";
import { runOf } from "../../lib/observe/run.ts";
import { executeJob } from "../../lib/runner/execute.ts";
import { readJobConfig } from "../../lib/runner/job-config.ts";
import { executePreview } from "../../lib/runner/preview.ts";
// Loaded ahead, since the virtual clock does not wait for an import.
import "../../lib/runner/restore.ts";
import { RunSession } from "../../lib/runner/session.ts";
import { stagedShutdown } from "../../lib/runner/shutdown.ts";
import { unlockState } from "../../lib/state/lock.ts";
import { POD_PATHS } from "../../lib/workspace/resources/pod-paths.ts";
import { jobEnd, podEnded, SOURCE_CONTAINER } from "../../lib/workspace/run/outcome.ts";
import { encodeResult } from "../../lib/workspace/run/result.ts";
import { ModelKube } from "./client.ts";
import { Process } from "./clock.ts";
import { ModelHost } from "./host.ts";
import { previewAllows } from "./preview-checks.ts";

/** A finalizer that keeps a pod until the model's kubelet has stopped it. */
const KUBELET = "model/kubelet";

/** A pod's container: the real runner, on the model's files and runtime. */
class Runner extends Process {
  constructor(site, pod, config) {
    super(pod.metadata.name);
    const { api } = site;
    Object.assign(this, { site, world: site.world, pod: pod.metadata });
    this.host = new ModelHost(this);
    const mount = (directory, { data }) => {
      for (const [key, value] of Object.entries(data))
        this.host.write(`${directory}/${key}`, Buffer.from(value, "base64"));
    };
    mount(POD_PATHS.config, config);
    for (const { name, secret } of pod.spec.volumes.filter((volume) => volume.name.startsWith("backup-")))
      mount(`${POD_PATHS.backup}/${name.slice(7)}`, api.get("secrets", { ...this.pod, name: secret.secretName }));
    this.config = readJobConfig(this.host, POD_PATHS.config);
    this.request = this.config.request;
    this.decidedAt = runOf(config)?.startedAt;
    this.unannounced = site.unannounced.has(pod.metadata.labels[LABEL.jobName]);
    this.owner = this.request.object.name;
    /** The resources that the cloud wrongly tells this run it does not have. */
    this.hidden = this.world.hidden.get(this.owner) ?? [];
    this.world.hidden.delete(this.owner);
    this.shutdown = stagedShutdown(this.request.graceSeconds);
    this.kube = new ModelKube(site, this, (call, { plural, name }) => {
      if (this.request.preview) return previewAllows(this, call, { name });
      const { rules = [] } = api.get("roles", { ...this.pod, name: pod.spec.serviceAccountName }) ?? {};
      return rules.some(({ resources, resourceNames }) => resources.includes(plural) && resourceNames.includes(name));
    });
    this.kube.traps = this.world.runnerTraps.splice(0).map((trap) => ({ ...trap, crash: () => this.kill() }));
  }

  async run() {
    const { request, kube, host, config, shutdown, world } = this;
    const interrupt = shutdown.interrupt.signal;
    const write = (line) => world.trace(`${this.name} ${line}`);
    const session = new RunSession(request, { mask: (text) => text, emit() {}, interrupt, write });
    const owner = { ...refOf(request.object.kind, request.object), cluster: request.object.cluster };
    const lockContext = {
      kube,
      owner,
      request,
      pod: this.name,
      interrupt,
      print: write,
      lock: { id: crypto.randomUUID() },
    };
    await (request.preview ? executePreview : executeJob)({ session, host, shutdown }, lockContext, POD_PATHS, config);
    const message = encodeResult(session.result);
    const { id, lease } = lockContext.lock;
    this.noted = !request.preview && (await unlockState(kube, owner, id, message, lease).catch(() => false));
    this.result = session.result;
    this.end({ exitCode: session.result.error ? 1 : 0, message });
  }

  kill() {
    this.world.count("killed runner");
    this.end({ exitCode: 137, reason: "OOMKilled" });
  }

  private end(terminated) {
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
  if (mounted.includes(undefined)) return;
  const runner = new Runner(site, pod, mounted[0]);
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
    const owner = api.get(`${ownerReferences[0].kind.toLowerCase()}s`, { namespace, name: ownerReferences[0].name });
    const end = (type) => {
      const conditions = [{ type, status: "True", lastTransitionTime: timestamp(clock.now) }];
      api.patch("jobs", job.metadata, { status: { conditions } });
    };
    if (deletionTimestamp) {
      if (!pod) api.patch("jobs", job.metadata, { metadata: { finalizers: null } });
    } else if (owner?.metadata.uid !== ownerReferences[0].uid) api.delete("jobs", job.metadata);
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
