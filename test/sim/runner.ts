import { LABEL } from "../../lib/api/keys.ts";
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
import { encodeResult } from "../../lib/workspace/run/result.ts";
import { ModelKube } from "./client.ts";
import { ModelHost } from "./host.ts";
import { Container } from "./node.ts";
import { previewAllows } from "./preview-checks.ts";

/** A pod's container: the real runner, on the model's files and runtime. */
export class Runner extends Container {
  constructor(site, pod, config) {
    super(site, pod);
    const { api } = site;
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
}
