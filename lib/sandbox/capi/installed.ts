import { clusters, machines } from "../../kinds/capi.ts";
import { sleep } from "../../kube/backoff.ts";
import type { Kube } from "../../kube/client.ts";

/** Resolves once somebody has installed Cluster API, without which the manager refuses to start. */
export async function waitForCapi(kube: Kube): Promise<void> {
  for (const resource of [clusters, machines]) {
    while (!(await kube.list(resource, { metadataOnly: true }).catch(() => undefined))) await sleep(1000);
  }
}
