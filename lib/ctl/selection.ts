import type { Addon } from "../api/addons.ts";
import { addons } from "../api/addons.ts";
import { compareText } from "../encoding/text.ts";
import { clusters } from "../kinds/capi.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { ownerReference } from "../kinds/owners.ts";
import type { Resource } from "../kube/resource.ts";
import type { LabelSelector } from "../kube/selector.ts";
import { matchesSelector } from "../kube/selector.ts";
import { UsageError } from "../term/usage-error.ts";
import { labelValue } from "../workspace/resources/names.ts";
import { type Ctl, listedNamespace } from "./context.ts";
import type { NamedObject, TargetObject } from "./refs.ts";
import { adapterNamed, listServed, targetOf } from "./refs.ts";

/** What `-l` and `--kind` ask for. The namespace, or all of them, comes from the context. */
export interface SelectionFlags {
  selector?: LabelSelector;
  /** Short names, such as `tc`. */
  kind?: string[];
}

/** The context for commands about one of the selected objects. */
export function inNamespaceOf(ctl: Ctl, { object }: NamedObject): Ctl {
  const { namespace = ctl.namespace } = object.metadata;
  return { ...ctl, namespace, allNamespaces: false, suggest: (other = namespace) => ctl.suggest(other) };
}

function listAll<T>(ctl: Ctl, resource: Resource<T>): Promise<T[]> {
  return listServed(ctl.kube, resource, { namespace: listedNamespace(ctl) });
}

/**
 * An object inherits its Cluster's labels, and its own take precedence. The API server cannot select that way: given
 * `env!=prod`, it would return the machines of a production cluster, which do not have the label.
 */
async function matching<T extends NamedObject>(
  ctl: Ctl,
  candidates: T[],
  selector: LabelSelector | undefined,
  clusterOf: (candidate: T) => string | undefined,
): Promise<T[]> {
  const keyOf = (namespace = "", cluster = ""): string => `${namespace}/${labelValue(cluster)}`;
  const owners = selector ? await listAll(ctl, clusters) : [];
  const inherited = new Map(owners.map(({ metadata }) => [keyOf(metadata.namespace, metadata.name), metadata.labels]));
  const order = ({ object }: T): string => object.metadata.namespace ?? "";
  return candidates
    .filter((candidate) => {
      const { namespace, labels } = candidate.object.metadata;
      return matchesSelector(selector ?? {}, { ...inherited.get(keyOf(namespace, clusterOf(candidate))), ...labels });
    })
    .sort((a, b) => compareText(order(a), order(b)));
}

/** By namespace, then kind, then name. It takes one list for each kind, and one of the Clusters. */
export async function selectTargets(ctl: Ctl, { selector, kind }: SelectionFlags): Promise<TargetObject[]> {
  const wanted = kind?.flatMap((list) => list.split(",")).map(adapterNamed);
  const lists = ADAPTERS.filter((adapter) => wanted?.includes(adapter) ?? true).map(async (adapter) =>
    (await listAll(ctl, adapter.resource)).map((object) => targetOf(adapter, object)),
  );
  return matching(ctl, (await Promise.all(lists)).flat(), selector, clusterNameOf);
}

export function clusterNameOf({ ref, object }: TargetObject): string | undefined {
  return ref.cluster ?? ownerReference(object.metadata, clusters.kind)?.name;
}

export async function selectAddons(ctl: Ctl, { selector, kind }: SelectionFlags): Promise<NamedObject<Addon>[]> {
  if (kind) throw new UsageError("this command is only for add-ons; leave out --kind");
  const named = (await listAll(ctl, addons)).map((object) => ({
    resource: addons,
    object,
    name: `addon/${object.metadata.name}`,
  }));
  return matching(ctl, named, selector, ({ object }) => object.spec.clusterName);
}
