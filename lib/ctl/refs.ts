import { ADDON_GROUP, type Addon, addonSets, addons } from "../api/addons.ts";
import { LABEL } from "../api/keys.ts";
import { GROUP, type TerraformObject } from "../api/kinds.ts";
import { objectName } from "../api/schemas/fields.ts";
import type { KindAdapter } from "../kinds/adapter.ts";
import { CAPI_GROUP, type Cluster, clusters, type Member } from "../kinds/capi.ts";
import { ADAPTERS, refOf, shortName } from "../kinds/index.ts";
import { ownedName, ownerReference } from "../kinds/owners.ts";
import type { Kube } from "../kube/client.ts";
import { ignoringUnserved } from "../kube/discovery.ts";
import { ignoring } from "../kube/errors.ts";
import type { KubeObject, Resource, Selection } from "../kube/resource.ts";
import { UsageError } from "../term/usage-error.ts";
import { labelValue, type WorkspaceRef } from "../workspace/resources/names.ts";
import type { Ctl } from "./context.ts";

/** Any object that a command reads or writes. */
export interface NamedObject<T extends KubeObject = KubeObject> {
  resource: Resource<T>;
  object: T;
  /** As a user types it, such as tc/prod. */
  name: string;
}

/** A cluster, control plane, machine or pool. */
export interface TargetObject extends NamedObject<TerraformObject> {
  adapter: KindAdapter;
  ref: WorkspaceRef;
}

/** Such as `tc/NAME, tm/NAME`, for a usage message. */
export function refForms(adapters: KindAdapter[]): string {
  return adapters.map(({ kind }) => shortName(kind, "NAME")).join(", ");
}

export function targetOf(adapter: KindAdapter, object: TerraformObject): TargetObject {
  const { metadata } = object;
  return {
    adapter,
    object,
    resource: adapter.resource,
    name: shortName(adapter.kind, metadata.name),
    ref: { ...refOf(adapter.kind, metadata), cluster: metadata.labels?.[LABEL.clusterName] },
  };
}

function spellings({ kind, plural }: Resource<unknown>, group: string, short: string): string[] {
  return [kind.toLowerCase(), plural, short].flatMap((word) => [word, `${word}.${group}`]);
}

function isOwnKind({ resource, code }: KindAdapter, word: string): boolean {
  return spellings(resource, GROUP, `t${code}`).includes(word.toLowerCase());
}

function isOwnerKind({ owner }: KindAdapter, word: string): boolean {
  return spellings(owner, CAPI_GROUP, owner.shortName).includes(word.toLowerCase());
}

/** The kind that a word such as `tc` or `TerraformMachine` stands for. */
export function adapterNamed(word: string): KindAdapter {
  const found = ADAPTERS.find((adapter) => isOwnKind(adapter, word));
  if (found) return found;
  throw new UsageError(`"${word}" is not one of the kinds ${ADAPTERS.map(({ code }) => `t${code}`).join(", ")}`);
}

function nameIn(text: string, kinds: string[]): string | undefined {
  const [, kind = "", name] = /^([^/]+)\/([a-z0-9][-a-z0-9.]*)$/.exec(text) ?? [];
  return kinds.includes(kind.toLowerCase()) ? name : undefined;
}

/** The name in a text such as kapp/cni, if it is of that form. */
export function addonNameIn(text: string): string | undefined {
  return nameIn(text, ["addon", ...spellings(addons, ADDON_GROUP, "kapp")]);
}

export function addonSetNameIn(text: string): string | undefined {
  return nameIn(text, spellings(addonSets, ADDON_GROUP, "kappset"));
}

/** `byOwner` says that the name is that of the Cluster, Machine or MachinePool. */
export function parseRef(text: string): { adapter: KindAdapter; name: string; byOwner: boolean } {
  const [, kind = "cluster", name] = /^(?:([^/]+)\/)?([a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?)$/.exec(text) ?? [];
  const adapter = ADAPTERS.find((one) => isOwnerKind(one, kind) || isOwnKind(one, kind));
  if (adapter && name) return { adapter, name, byOwner: isOwnerKind(adapter, kind) };
  if (addonSetNameIn(text)) throw new UsageError(`${text} is a set of add-ons; see: captf ctl explain ${text}`);
  if (addonNameIn(text)) throw new UsageError(`${text} is an add-on; see: captf ctl addon --help`);
  throw new UsageError(`"${text}" names no object; write ${refForms(ADAPTERS)} or the name of a Cluster`);
}

export async function mustGet<T>({ kube, namespace, suggest }: Ctl, resource: Resource<T>, name: string): Promise<T> {
  const found = await kube.get(resource, { namespace, name });
  if (found) return found;
  const next = suggest("").ctl("status", "-A");
  throw new Error(
    `there is no ${resource.kind} ${name} in the namespace ${namespace}; see what there is with: ${next}`,
  );
}

/** A kind whose CRD is not installed has no objects. */
export async function listServed<T>(kube: Kube, resource: Resource<T>, selection: Selection): Promise<T[]> {
  return (await kube.list(resource, selection).catch(ignoringUnserved(kube, resource)))?.items ?? [];
}

/** The kind and name that a text stands for, whether or not that object exists. */
export async function resolveRef(ctl: Ctl, text: string): Promise<{ adapter: KindAdapter; name: string }> {
  const { adapter, name, byOwner } = parseRef(text);
  if (!byOwner) return { adapter, name };
  const owner: Member = await mustGet(ctl, adapter.owner, name);
  const own = ownedName(owner, adapter);
  if (own) return { adapter, name: own };
  throw new Error(
    `the infrastructureRef of the ${adapter.owner.kind} ${name} names no ${adapter.kind}; use its own provider's tools`,
  );
}

export async function getTarget(ctl: Ctl, text: string): Promise<TargetObject> {
  const { adapter, name } = await resolveRef(ctl, text);
  return targetOf(adapter, await mustGet(ctl, adapter.resource, name));
}

export async function findAddon(ctl: Ctl, text: string): Promise<NamedObject<Addon>> {
  const name = addonNameIn(text) ?? text;
  if (!objectName.safeParse(name).success) throw new UsageError(`"${text}" is not the name of a KubernetesApply`);
  return { resource: addons, object: await mustGet(ctl, addons, name), name: `addon/${name}` };
}

/** The Cluster that a bare name, or a TerraformCluster, stands for. */
export async function findCluster(ctl: Ctl, text: string): Promise<NamedObject<Cluster>> {
  const given = parseRef(text);
  if (given.adapter.member)
    throw new UsageError(
      `${text} is not a cluster; name a Cluster, or ${refForms(ADAPTERS.filter(({ member }) => !member))}`,
    );
  const name = given.byOwner
    ? given.name
    : ownerReference((await getTarget(ctl, text)).object.metadata, "Cluster")?.name;
  if (!name) throw new Error(`no Cluster owns ${text} yet; see: ${ctl.suggest().ctl("explain", text)}`);
  return { resource: clusters, object: await mustGet(ctl, clusters, name), name: `cluster/${name}` };
}

/** A Cluster's TerraformCluster, control plane, machines and pools, as far as they bear its label. */
export async function objectsOfCluster(
  { kube }: Ctl,
  namespace: string | undefined,
  cluster: string,
): Promise<TargetObject[]> {
  const labelSelector = `${LABEL.clusterName}=${labelValue(cluster)}`;
  const lists = ADAPTERS.map(async (adapter) => {
    const listed = await kube
      .list(adapter.resource, { namespace, labelSelector })
      .catch(ignoring(404))
      .catch(ignoringUnserved(kube, adapter.resource));
    return (listed?.items ?? []).map((object) => targetOf(adapter, object));
  });
  return (await Promise.all(lists)).flat();
}
