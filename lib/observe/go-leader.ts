import { GO_LEADER_LEASE } from "../api/keys.ts";
import type { Lease } from "../kube/builtin.ts";
import { leases } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import { keyOf } from "../kube/resource.ts";

export const GO_LEADER_SELECTOR = `metadata.name=${GO_LEADER_LEASE}`;

/** The Go provider's leader Leases that name a holder. A namespace of undefined stands for all. */
export async function heldGoLeases(kube: Kube, namespaces: (string | undefined)[]): Promise<Lease[]> {
  const lists = namespaces.map((namespace) => kube.list(leases, { namespace, fieldSelector: GO_LEADER_SELECTOR }));
  return (await Promise.all(lists)).flatMap(({ items }) => items.filter(({ spec }) => spec?.holderIdentity));
}

/** Where the caller may look for them: everywhere, or else in some of the given namespaces. */
export async function goLeaseNamespaces(kube: Kube, fallback: (string | undefined)[]): Promise<(string | undefined)[]> {
  const allowed = (namespace?: string): Promise<unknown> => heldGoLeases(kube, [namespace]).catch(ignoring(403));
  if (await allowed()) return [undefined];
  const found: string[] = [];
  for (const namespace of new Set(fallback)) if (namespace && (await allowed(namespace))) found.push(namespace);
  return found;
}

/** Changes with each renewal. The time in it is another machine's, and is never compared with a clock. */
export function renewalOf({ metadata, spec }: Lease): string {
  return `${keyOf(metadata)} ${spec?.holderIdentity} ${spec?.renewTime}`;
}
