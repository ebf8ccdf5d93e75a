import type { ObjectRef } from "../../addons/model/objects.ts";
import { PodDiscovery } from "../../addons/pod-discovery.ts";
import { TargetClient } from "../../addons/target-client.ts";
import type { ApplySpec } from "../../api/addons.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { type Pod, pods } from "../../kube/builtin.ts";
import { Informer } from "../../kube/informer.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import { PortForwarder } from "../../kube/port-forward.ts";
import { apiMessageOf } from "../errors.ts";
import { newestRunningPod, PortForwards } from "./forwards.ts";
import type { AddonLogger } from "./logger.ts";
import { PodLogs } from "./logs.ts";
import { Notifier } from "./notifier.ts";

interface Applied {
  target: ApiTarget;
  spec: ApplySpec;
  objects: ObjectRef[];
}

const RETRY = 3000;

/** The logs and ports of one add-on, which outlast its applies and its pods. */
export class Attachment {
  private readonly logs: PodLogs;
  private readonly forwards: PortForwards;
  private current?: { applied: Applied; abort: AbortController };

  constructor(private readonly logger: AddonLogger) {
    this.logs = new PodLogs(logger);
    this.forwards = new PortForwards(logger);
  }

  follow(applied: Applied): void {
    if (jsonEqual(applied, this.current?.applied)) return;
    this.current?.abort.abort();
    this.current = { applied, abort: new AbortController() };
    void this.track(applied, this.current.abort.signal);
  }

  stop(): void {
    this.current?.abort.abort();
    this.current = undefined;
    this.logs.stop();
    this.forwards.stop();
  }

  private async track({ target, spec, objects }: Applied, signal: AbortSignal): Promise<void> {
    const connection = new TargetClient(target);
    const discovery = new PodDiscovery(connection, spec, objects);
    const forwarder = new PortForwarder(target);
    const forwards = spec.portForwardTemplateSpec?.forwards ?? [];
    const notifier = new Notifier();
    const warn = (error: unknown): void => this.logger.warn(`Cannot list pods: ${apiMessageOf(error)}`);
    const informers = discovery.namespaces.map((namespace) => new Informer(connection.kube, pods, { namespace }));
    // Until every namespace has answered, a pod that is missing may not be gone.
    await Promise.all(
      informers.map((informer) => {
        const failed = Promise.withResolvers<void>();
        informer.onChange(() => notifier.notify());
        void informer.run(signal, (error) => failed.resolve(warn(error)));
        return Promise.race([informer.synced, failed.promise]);
      }),
    );
    for (; !signal.aborted; await notifier.wait(signal, RETRY)) {
      try {
        await this.forwards.listen(forwards);
        const found: Pod[] = [];
        for (const pod of informers.flatMap((informer) => [...informer.values()]))
          if (await discovery.claims(pod)) found.push(pod);
        if (signal.aborted) return;
        this.logs.show(connection.kube, found, spec.podLogStreamTemplateSpec);
        if (forwards.length > 0) this.forwards.moveTo(forwarder, newestRunningPod(found)?.metadata);
      } catch (error) {
        warn(error);
      }
    }
  }
}
