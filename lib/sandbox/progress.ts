import { codeOfKind, type TerraformObject } from "../api/kinds.ts";
import { printable } from "../encoding/text.ts";
import { ADAPTERS, findAdapter } from "../kinds/index.ts";
import { sleep } from "../kube/backoff.ts";
import { coreEvents } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { Informer } from "../kube/informer.ts";
import { withoutKubectlAdvice } from "../workspace/decide/apply.ts";
import { conditionOf } from "../workspace/status/conditions.ts";

const TIMEOUT = 180_000;
const SHOWN = [
  "RunStarted",
  "PlanSummary",
  "ResourcesChanged",
  "ControlPlaneEndpointSet",
  "ProviderIDSet",
  "DriftResolved",
  "DestructivePlanApprovalConsumed",
  "Destroyed",
];

/** Prints what happens to CAPTF's objects as it happens, one line each. */
export class Progress {
  private readonly objects: Informer<TerraformObject>[];
  private readonly done = new AbortController();
  private readonly began = Date.now();

  static isReady({ status }: TerraformObject): boolean {
    return conditionOf(status, "Ready")?.status === "True";
  }

  constructor(
    kube: Kube,
    private readonly signal: AbortSignal,
  ) {
    const events = new Informer(kube, coreEvents);
    events.onChange((before, after) => {
      const { kind = "", name = "" } = after?.involvedObject ?? {};
      const shown = after?.type === "Warning" || SHOWN.includes(after?.reason ?? "");
      if (!before && shown && findAdapter(kind)) this.print(kind, name, after?.message ?? "");
    });
    this.objects = ADAPTERS.map(({ resource }) => {
      const informer = new Informer(kube, resource);
      informer.onChange((before, after) => {
        if (after && Progress.isReady(after) && !(before && Progress.isReady(before)))
          this.print(resource.kind, after.metadata.name, "Ready.");
      });
      return informer;
    });
    for (const informer of [events, ...this.objects]) void informer.run(this.done.signal, () => {});
  }

  async until(holds: (objects: TerraformObject[]) => boolean): Promise<void> {
    const all = (): TerraformObject[] => this.objects.flatMap((informer) => [...informer.values()]);
    for (const deadline = Date.now() + TIMEOUT; !holds(all()); await sleep(50)) {
      if (this.signal.aborted) throw new Error("interrupted");
      const failed = all()
        .map(({ status }) => conditionOf(status, "ApplyJobSucceeded"))
        .find((condition) => condition?.status === "False" && condition.reason !== "DestructivePlanBlocked");
      if (failed) throw new Error(failed.message);
      if (Date.now() > deadline) throw new Error("the example did not reach the expected state within three minutes");
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.done.abort();
  }

  private print(kind: string, name: string, text: string): void {
    const seconds = ((Date.now() - this.began) / 1000).toFixed(1).padStart(5);
    const short = `t${codeOfKind(kind)}`;
    const message = printable(withoutKubectlAdvice(text).replace(/(sha256:[0-9a-f]{12})[0-9a-f]+/, "$1"));
    console.log(`${seconds}s  ${`${short}/${name}`.padEnd(24)} ${message}`);
  }
}
