import { Connection } from "../../addons/connection.ts";
import type { Identity } from "../../addons/core/objects.ts";
import { Discovery } from "../../addons/discovery.ts";
import type { ApplySpec } from "../../api/addons.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { type Pod, pods } from "../../kube/builtin.ts";
import { Informer } from "../../kube/informer.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import { PortForwarder } from "../../kube/port-forward.ts";
import { causeIn } from "../errors.ts";
import { Bell } from "./bell.ts";
import { Forwards, newestRunning } from "./forwards.ts";
import { Logs } from "./logs.ts";
import type { Voice } from "./voice.ts";

interface Applied {
  target: ApiTarget;
  spec: ApplySpec;
  objects: Identity[];
}

const RETRY = 3000;

/** The logs and ports of one add-on, which outlast its applies and its pods. */
export class Attachment {
  private readonly logs: Logs;
  private readonly forwards: Forwards;
  private current?: { applied: Applied; over: AbortController };

  constructor(private readonly voice: Voice) {
    this.logs = new Logs(voice);
    this.forwards = new Forwards(voice);
  }

  follow(applied: Applied): void {
    if (jsonEqual(applied, this.current?.applied)) return;
    this.current?.over.abort();
    this.current = { applied, over: new AbortController() };
    void this.track(applied, this.current.over.signal);
  }

  stop(): void {
    this.current?.over.abort();
    this.current = undefined;
    this.logs.stop();
    this.forwards.stop();
  }

  private async track({ target, spec, objects }: Applied, signal: AbortSignal): Promise<void> {
    const connection = new Connection(target);
    const discovery = new Discovery(connection, spec, objects);
    const forwarder = new PortForwarder(target);
    const forwards = spec.portForwardTemplateSpec?.forwards ?? [];
    const bell = new Bell();
    const complain = (error: unknown): void => this.voice.warn(`Cannot look for pods: ${causeIn(error)}`);
    const informers = discovery.namespaces.map((namespace) => new Informer(connection.kube, pods, { namespace }));
    // Until every namespace has answered, a pod that is missing may not be gone.
    await Promise.all(
      informers.map((informer) => {
        const failed = Promise.withResolvers<void>();
        informer.onChange(() => bell.ring());
        void informer.run(signal, (error) => failed.resolve(complain(error)));
        return Promise.race([informer.synced, failed.promise]);
      }),
    );
    for (; !signal.aborted; await bell.wait(signal, RETRY)) {
      try {
        await this.forwards.listen(forwards);
        const found: Pod[] = [];
        for (const pod of informers.flatMap((informer) => [...informer.values()]))
          if (await discovery.claims(pod)) found.push(pod);
        if (signal.aborted) return;
        this.logs.show(connection.kube, found, spec.podLogStreamTemplateSpec);
        if (forwards.length > 0) this.forwards.moveTo(forwarder, newestRunning(found)?.metadata);
      } catch (error) {
        complain(error);
      }
    }
  }
}
