import type { Operation } from "../../api/contract.ts";
import { LABEL } from "../../api/keys.ts";
import { type Lease, leases } from "../../kube/builtin.ts";
import { microTime } from "../../kube/resource.ts";
import { closesGate, gateOf } from "../../observe/caches.ts";
import { readLive } from "../../observe/context.ts";
import { clusterLeaseName, type Observation } from "../../observe/index.ts";
import { isExclusive } from "../../workspace/decide/preconditions.ts";
import type { Run } from "../../workspace/record/format.ts";
import { runMeta } from "../../workspace/resources/job.ts";
import { labelValue, ownedMeta, runLeaseName } from "../../workspace/resources/names.ts";

/** Compare-and-swap: it fails with 409 unless the Lease is still as given, or still absent. */
async function swap({ manager }: Observation, current: Lease | undefined, next: Lease): Promise<Lease> {
  const { kube, caches } = manager;
  const metadata = { ...next.metadata, resourceVersion: current?.metadata.resourceVersion };
  return caches.runLeases.put(await (current ? kube.update(leases, { ...next, metadata }) : kube.create(leases, next)));
}

export function claim(observation: Observation, run: Run): Promise<Lease> {
  const { ref } = observation.snapshot;
  const spec = { holderIdentity: run.job, acquireTime: microTime(run.startedAt) };
  return swap(observation, observation.lease, { metadata: runMeta(ref, runLeaseName(ref), run), spec });
}

/** A Lease with no holder: the cluster waits for its members' Jobs, and no new one may start meanwhile. */
export function reserve(observation: Observation, op: Operation, current: Lease | undefined): Promise<Lease> {
  const { ref } = observation.snapshot;
  return swap(observation, current, { metadata: ownedMeta(ref, runLeaseName(ref), { labels: { [LABEL.op]: op } }) });
}

export async function release({ manager }: Observation, { metadata }: Lease): Promise<void> {
  await manager.kube.delete(leases, metadata, {
    preconditions: { uid: metadata.uid, resourceVersion: metadata.resourceVersion },
  });
}

/** Each side takes its own Lease and then reads the other's live, so at least one of two rivals sees the other. */
export async function gateIsClosed({ manager, snapshot }: Observation, op: Operation): Promise<boolean> {
  const { settings, role, ref, family } = snapshot;
  const { runLeases } = manager.caches;
  if (!settings.clusterOperationGate || !isExclusive(op) || !ref.cluster) return false;
  if (role.member) {
    const name = clusterLeaseName(family);
    return name !== undefined && closesGate(await readLive({ manager, ref }, runLeases, name));
  }
  const labelSelector = `${LABEL.managed}=true,!tfstate,${LABEL.clusterName}=${labelValue(ref.cluster)}`;
  const { items } = await manager.kube.list(leases, { namespace: ref.namespace, labelSelector });
  return items.map((lease) => runLeases.put(lease)).some(gateOf);
}
