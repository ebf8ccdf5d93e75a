import { isExclusive, type Operation } from "../../api/contract.ts";
import { LABEL } from "../../api/keys.ts";
import { type Lease, leases } from "../../kube/builtin.ts";
import { closesGate, gateOf } from "../../observe/caches.ts";
import { readLive } from "../../observe/context.ts";
import { labelValue, ownedMeta, runLeaseName } from "../../workspace/resources/names.ts";
import type { ManagerObservation } from "../manager.ts";

/** Compare-and-swap: it fails with 409 unless the Lease is still as given, or still absent. */
async function swap({ manager }: ManagerObservation, current: Lease | undefined, next: Lease): Promise<Lease> {
  const { kube, caches } = manager;
  const metadata = { ...next.metadata, resourceVersion: current?.metadata.resourceVersion };
  return caches.runLeases.put(await (current ? kube.update(leases, { ...next, metadata }) : kube.create(leases, next)));
}

export function acquireRunLease(observation: ManagerObservation, lease: Lease): Promise<Lease> {
  return swap(observation, observation.lease, lease);
}

/** A Lease with no holder: the cluster waits for its members' Jobs, and no new one may start meanwhile. */
export function reserveGate(
  observation: ManagerObservation,
  op: Operation,
  current: Lease | undefined,
): Promise<Lease> {
  const { ref } = observation.snapshot;
  return swap(observation, current, { metadata: ownedMeta(ref, runLeaseName(ref), { labels: { [LABEL.op]: op } }) });
}

export async function releaseRunLease({ manager }: ManagerObservation, { metadata }: Lease): Promise<void> {
  await manager.kube.delete(leases, metadata, {
    preconditions: { uid: metadata.uid, resourceVersion: metadata.resourceVersion },
  });
}

/** Each side takes its own Lease and then reads the other's live, so at least one of two rivals sees the other. */
export async function gateIsClosed({ manager, snapshot }: ManagerObservation, op: Operation): Promise<boolean> {
  const { settings, gate, ref } = snapshot;
  const { runLeases } = manager.caches;
  if (!settings.clusterOperationGate || !isExclusive(op) || !ref.cluster) return false;
  if (gate.shared) {
    const name = gate.exclusiveLease;
    return name !== undefined && closesGate(await readLive({ manager, ref }, runLeases, name));
  }
  const labelSelector = `${LABEL.managed}=true,!tfstate,${LABEL.clusterName}=${labelValue(ref.cluster)}`;
  const { items } = await manager.kube.list(leases, { namespace: ref.namespace, labelSelector });
  return items.map((lease) => runLeases.put(lease)).some(gateOf);
}
