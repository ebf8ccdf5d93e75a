import { JOB_FILES, packJson } from "../../../lib/addons/job-protocol.ts";
import { objectRefOf } from "../../../lib/addons/model/objects.ts";
import { ADDON } from "../../../lib/api/addons.ts";
import { sleep } from "../../../lib/kube/backoff.ts";
import { secrets } from "../../../lib/kube/builtin.ts";
import { hasCode } from "../../../lib/kube/errors.ts";
import { ModelKube } from "../client.ts";
import { Container } from "../node.ts";
import { objectsIn } from "./manifests.ts";

/** On what a command has applied: its add-on, and its add-on again if that has a deleteCmd. */
export const [PRINTED_BY, DELETED_BY] = ["model/printed-by", "model/deleted-by"];

/** A pod that runs an add-on's command. `apply TEXT` applies those objects, and `delete` deletes all that it has applied. */
export class Command extends Container {
  /** It ends within its grace period anyway. */
  shutdown = { begin() {} };

  constructor(site, pod, { data }) {
    super(site, pod);
    const read = (file) => JSON.parse(atob(data[file]));
    this.owner = pod.metadata.labels[ADDON.label];
    this.request = read(JOB_FILES.request);
    this.workload = site.world.workloads.get(read(JOB_FILES.kubeconfig).clusters[0].cluster.server);
    this.kube = new ModelKube(site, this);
    this.kube.traps = site.world.runnerTraps.splice(0).map((trap) => ({ ...trap, crash: () => this.kill() }));
  }

  async run() {
    const { clock } = this.site;
    await clock.sleep(200 + clock.upTo(3000));
    const result = await Promise.try(() => this.work()).catch(({ message }) => ({ error: message }));
    this.finished = true;
    const data = { [JOB_FILES.result]: packJson(result) };
    const isDone = (error) => hasCode(error, 404);
    while (!(await this.kube.patch(secrets, this.request.secret, { data }).catch(isDone))) await sleep(200);
    this.end({ exitCode: result.error ? 1 : 0 });
  }

  private work() {
    const { workload, owner } = this;
    const [verb, text, hasDeleteCmd] = this.request.command.args;
    if (this.site.clock.now < workload.downUntil) throw new Error("the cluster does not answer");
    if (verb === "delete") {
      for (const object of workload.objects())
        if (object.metadata.annotations?.[PRINTED_BY] === owner) workload.delete(object);
      return {};
    }
    const annotations = { [PRINTED_BY]: owner, [DELETED_BY]: hasDeleteCmd && owner };
    const applied = objectsIn(text).map((object) =>
      workload.apply("command", { ...object, metadata: { ...object.metadata, annotations } }),
    );
    return { made: { yaml: "", objects: applied.map(objectRefOf) } };
  }
}
