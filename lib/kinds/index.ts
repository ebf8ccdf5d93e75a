import { ANNOTATION, LABEL } from "../api/keys.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import type { WorkspaceRef } from "../workspace/resources/names.ts";
import { workspaceRef } from "../workspace/resources/names.ts";
import type { KindAdapter } from "./adapter.ts";
import { clusterAdapter } from "./cluster.ts";
import { controlPlaneAdapter } from "./control-plane.ts";
import { machineAdapter } from "./machine.ts";
import { poolAdapter } from "./pool.ts";

/** The kinds that run a module. The CRDs, roles, policies, metrics and commands all follow this list. */
export const ADAPTERS: KindAdapter[] = [clusterAdapter, controlPlaneAdapter, machineAdapter, poolAdapter];

export const ROLE_NAMES = ADAPTERS.map(({ role }) => role);

export function findAdapter(kind: string | undefined): KindAdapter | undefined {
  return ADAPTERS.find((adapter) => adapter.kind === kind);
}

export function adapterOf(kind: string): KindAdapter {
  const adapter = findAdapter(kind);
  if (!adapter) throw new Error(`there is no kind ${kind}`);
  return adapter;
}

export function adapterOfRole(role: string): KindAdapter {
  const adapter = ADAPTERS.find((one) => one.role === role);
  if (!adapter) throw new Error(`there is no role ${role}`);
  return adapter;
}

export function refOf(kind: string, key: { namespace: string; name: string }): WorkspaceRef {
  return workspaceRef(adapterOf(kind), key);
}

/** The object that something was made for. A module can edit its own Secrets, so the labels and annotation must agree. */
export function ownerOf({ namespace, labels, annotations }: ObjectMeta): WorkspaceRef | undefined {
  const adapter = findAdapter(labels?.[LABEL.ownerKind]);
  const name = annotations?.[ANNOTATION.ownerName];
  if (!namespace || !name || !adapter) return undefined;
  const ref = workspaceRef(adapter, { namespace, name });
  return ref.suffix === labels?.[LABEL.suffix] ? ref : undefined;
}

export function shortName(kind: string, name: string): string {
  return `t${adapterOf(kind).code}/${name}`;
}
