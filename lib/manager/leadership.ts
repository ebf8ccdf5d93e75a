import { hostname } from "node:os";
import { MANAGER_ACCOUNT } from "../api/keys.ts";
import type { ManagerScope } from "../controllers/manager.ts";
import { fingerprint } from "../encoding/json.ts";
import type { Kube } from "../kube/client.ts";
import { Election, type ElectionOptions } from "../kube/election.ts";
import { messageOf } from "../kube/errors.ts";
import { podNamespace } from "../kube/kubeconfig.ts";
import type { Logger } from "../term/logger.ts";

export type LeaderOptions = Omit<ElectionOptions, "lease" | "identity"> & { id?: string };

/** Managers that split a fleet must not wait for each other, so the default name follows the scope. */
export function leaderLeaseName({ id }: LeaderOptions, { namespace, watchFilter }: ManagerScope): string {
  return id ?? [MANAGER_ACCOUNT.name, namespace, watchFilter && fingerprint(watchFilter)].filter(Boolean).join("-");
}

/** Where the manager keeps its own Leases. */
export function managerNamespace(): string {
  return podNamespace(process.env) ?? MANAGER_ACCOUNT.namespace;
}

export function createElection(kube: Kube, options: LeaderOptions, scope: ManagerScope, log: Logger): Election {
  const lease = { namespace: managerNamespace(), name: leaderLeaseName(options, scope) };
  const identity = `${hostname()}_${crypto.randomUUID()}`;
  return new Election(kube, { ...options, lease, identity }, (error) =>
    log.warn(`Leader election: ${messageOf(error)}`),
  );
}

/** Does the work once this manager leads, and then hands over. The Lease is renewed while the work drains. */
export async function runAsLeader(
  election: Election,
  log: Logger,
  signal: AbortSignal,
  work: () => Promise<unknown>,
): Promise<void> {
  log.info("Waiting to become the leader");
  await election.acquire(signal);
  if (!signal.aborted) {
    log.info("Became the leader");
    const drained = new AbortController();
    void work().finally(() => drained.abort());
    if (!(await election.hold(drained.signal)))
      throw new Error("lost the leadership: its Lease could not be renewed in time");
  }
  await election.release().catch((error) => log.warn(`The leader's Lease was not released: ${messageOf(error)}`));
}
