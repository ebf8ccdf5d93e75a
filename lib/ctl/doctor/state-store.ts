import { STATE_STORE_NAME, stateStores } from "../../api/schemas/state-store.ts";
import { mapLimited } from "../../io/map-limited.ts";
import { clusters } from "../../kinds/capi.ts";
import { shortName } from "../../kinds/index.ts";
import { StoreError } from "../../store/bucket.ts";
import { DamagedFile, type StoreClient } from "../../store/client.ts";
import { openStore } from "../../store/open.ts";
import { CTL_CONCURRENCY } from "../concurrency.ts";
import { stateItemId, statesWithoutObject } from "../export/recovered-cluster.ts";
import { listSome } from "../views/list.ts";
import type { DoctorContext } from "./context.ts";
import type { CheckResult } from "./result.ts";
import { asUnknown, failResult, okResult, warnResult } from "./result.ts";

/** One list of the bucket for each Cluster, and one read for each state that has no object. */
async function lostObjects(context: DoctorContext, client: StoreClient): Promise<CheckResult[]> {
  const { kube, suggest } = context.ctl;
  const here = new Set((await context.targets()).map(({ ref }) => stateItemId(ref)));
  const found = await mapLimited(await context.list(clusters), CTL_CONCURRENCY, async ({ metadata }) => {
    const ref = { namespace: metadata.namespace ?? "", cluster: metadata.name };
    const subject = `cluster/${ref.cluster} in ${ref.namespace}`;
    try {
      const lost = await statesWithoutObject(kube, client, ref, here);
      if (lost.length === 0 || (await client.readOwner(ref)).value?.uid !== metadata.uid) return [];
      const names = listSome(lost.map(({ kind, name }) => shortName(kind, name)));
      const message = `The store has a live state of ${names}, but there is no such object here, as after a restore of etcd. Nothing manages that infrastructure.`;
      const command = suggest(ref.namespace).ctl("recover", ref.cluster);
      return [failResult(message, { does: "Bring the objects back", command }, subject)];
    } catch (error) {
      if (!(error instanceof DamagedFile)) throw error;
      return [failResult(`${error.message}.`, { does: "Repair that file in the bucket, or upgrade captf" }, subject)];
    }
  });
  return found.flat();
}

export async function checkStateStore(context: DoctorContext): Promise<CheckResult[]> {
  const { ctl } = context;
  const store = await ctl.kube.get(stateStores, { name: STATE_STORE_NAME });
  if (!store) {
    const message = "There is no TerraformStateStore, so every state is lost with this management cluster.";
    return [warnResult(message, { does: "Set one up, as docs/guides/state-store.md says" })];
  }
  const subject = `terraformstatestore/${STATE_STORE_NAME}`;
  const next = {
    does: "Fix the bucket, the store or its Secrets",
    command: ctl.suggest("").kubectl("describe", subject),
  };
  const reported = (store.status?.conditions ?? []).flatMap(({ status, message }) =>
    status === "False" ? failResult(`The manager reports: ${message}`, next, subject) : [],
  );
  try {
    const client = await openStore(ctl.kube, store);
    await client.probe(ctl.now());
    const lost = await lostObjects(context, client).catch(asUnknown("Its states were not compared", subject));
    const message = `A file was written to the bucket ${store.spec.bucket}, read back and decrypted.`;
    return [okResult(message, subject), ...lost, ...reported];
  } catch (error) {
    if (error instanceof StoreError)
      return [failResult(`The store cannot be used from here: ${error.message}.`, next, subject), ...reported];
    return [...asUnknown("The bucket was not tried", subject)(error), ...reported];
  }
}
