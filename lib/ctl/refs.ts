import { ADDON_GROUP, addons } from "../api/addons.ts";
import { LABEL } from "../api/keys.ts";
import { GROUP, WORKLOADS, type Workload, type WorkloadKind } from "../api/kinds.ts";
import type { Role } from "../kinds/adapter.ts";
import { CAPI_GROUP, type Cluster, clusters, type Member, machineSpecOf } from "../kinds/capi.ts";
import { ROLES } from "../kinds/index.ts";
import { ownerReference, referredName } from "../kinds/owners.ts";
import type { Resource, Stored } from "../kube/builtin.ts";
import { ignoring } from "../kube/errors.ts";
import { UsageError } from "../term/usage-error.ts";
import { labelValue, type Owner, refOf } from "../workspace/resources/names.ts";
import type { Ctl } from "./context.ts";

/** Any object that a command reads or writes. */
export interface Subject<T extends Stored = Stored> {
  resource: Resource<T>;
  object: T;
  /** As a user types it, such as tc/prod. */
  name: string;
}

/** A cluster, machine or pool. */
export interface Target extends Subject<Workload> {
  role: Role;
  ref: Owner;
}

export function shortName(kind: WorkloadKind, name: string): string {
  return `t${WORKLOADS[kind].code}/${name}`;
}

export function targetOf(role: Role, object: Workload): Target {
  const { metadata } = object;
  return {
    role,
    object,
    resource: WORKLOADS[role.kind].resource,
    name: shortName(role.kind, metadata.name),
    ref: { ...refOf(role.kind, metadata), cluster: metadata.labels?.[LABEL.clusterName] },
  };
}

function spellings({ kind, plural }: Resource<unknown>, group: string, short: string): string[] {
  return [kind.toLowerCase(), plural, short].flatMap((word) => [word, `${word}.${group}`]);
}

/** The name in a text such as kapp/cni, if it is of that form. */
export function addonNameIn(text: string): string | undefined {
  const [, kind = "", name] = /^([^/]+)\/([a-z0-9][-a-z0-9.]*)$/.exec(text) ?? [];
  return ["addon", ...spellings(addons, ADDON_GROUP, "kapp")].includes(kind.toLowerCase()) ? name : undefined;
}

const OWNER_SHORT_NAMES = { TerraformCluster: "cl", TerraformMachine: "ma", TerraformMachinePool: "mp" };

/** `byOwner` says that the name is that of the Cluster, Machine or MachinePool. */
export function parseRef(text: string): { role: Role; name: string; byOwner: boolean } {
  const [, kind = "cluster", name] = /^(?:([^/]+)\/)?([a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?)$/.exec(text) ?? [];
  for (const role of name ? ROLES : []) {
    const { resource, code } = WORKLOADS[role.kind];
    const byOwner = spellings(role.owner, CAPI_GROUP, OWNER_SHORT_NAMES[role.kind]).includes(kind.toLowerCase());
    if (name && (byOwner || spellings(resource, GROUP, `t${code}`).includes(kind.toLowerCase())))
      return { role, name, byOwner };
  }
  if (addonNameIn(text)) throw new UsageError(`${text} is an add-on; see: captf ctl addon --help`);
  throw new UsageError(`"${text}" names no object; write tc/NAME, tm/NAME, tmp/NAME or the name of a Cluster`);
}

export async function mustGet<T>({ kube, namespace, suggest }: Ctl, resource: Resource<T>, name: string): Promise<T> {
  const found = await kube.get(resource, { namespace, name });
  if (found) return found;
  const next = suggest("").ctl("status", "-A");
  throw new Error(
    `there is no ${resource.kind} ${name} in the namespace ${namespace}; see what there is with: ${next}`,
  );
}

/** The kind and name that a text stands for, whether or not that object exists. */
export async function resolve(ctl: Ctl, text: string): Promise<{ role: Role; name: string }> {
  const { role, name, byOwner } = parseRef(text);
  if (!byOwner) return { role, name };
  const owner: Member = await mustGet(ctl, role.owner, name);
  const own = referredName(machineSpecOf(owner).infrastructureRef, role.kind);
  if (own) return { role, name: own };
  throw new Error(
    `the infrastructureRef of the ${role.owner.kind} ${name} names no ${role.kind}; use its own provider's tools`,
  );
}

export async function findTarget(ctl: Ctl, text: string): Promise<Target> {
  const { role, name } = await resolve(ctl, text);
  return targetOf(role, await mustGet(ctl, WORKLOADS[role.kind].resource, name));
}

function refuseMember(text: string): void {
  if (parseRef(text).role.member) throw new UsageError(`${text} is not a cluster; name a Cluster, or tc/NAME`);
}

/** The Cluster that a bare name, or a TerraformCluster, stands for. */
export async function findCluster(ctl: Ctl, text: string): Promise<Subject<Cluster>> {
  refuseMember(text);
  const given = parseRef(text);
  const name = given.byOwner
    ? given.name
    : ownerReference((await findTarget(ctl, text)).object.metadata, "Cluster")?.name;
  if (!name) throw new Error(`no Cluster owns ${text} yet; see: ${ctl.suggest(ctl.namespace).ctl("explain", text)}`);
  return { resource: clusters, object: await mustGet(ctl, clusters, name), name: `cluster/${name}` };
}

/** A Cluster's TerraformCluster, machines and pools, as far as they bear its label. */
export async function familyOf({ kube }: Ctl, namespace: string | undefined, cluster: string): Promise<Target[]> {
  const labelSelector = `${LABEL.clusterName}=${labelValue(cluster)}`;
  const lists = ROLES.map(async (role) => {
    const listed = await kube.list(WORKLOADS[role.kind].resource, { namespace, labelSelector }).catch(ignoring(404));
    return (listed?.items ?? []).map((object) => targetOf(role, object));
  });
  return (await Promise.all(lists)).flat();
}
