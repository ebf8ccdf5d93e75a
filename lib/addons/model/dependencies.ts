import type { ApplySpec } from "../../api/addons.ts";
import { ADDON } from "../../api/addons.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";

/** An add-on, as far as its order among those of its cluster goes. */
export interface Ordered {
  metadata: Pick<ObjectMeta, "name" | "labels">;
  spec: Pick<ApplySpec, "dependsOn">;
}

/** The add-on that an entry of `dependsOn` names: the one of that name, or else that of the set of that name. */
export function namedAddon<T extends Ordered>(name: string, all: T[]): T | undefined {
  return (
    all.find(({ metadata }) => metadata.name === name) ??
    all.find(({ metadata }) => metadata.labels?.[ADDON.set] === labelValue(name))
  );
}

export function dependenciesOf<T extends Ordered>({ spec }: T, all: T[]): T[] {
  return (spec.dependsOn ?? []).flatMap(({ name }) => namedAddon(name, all) ?? []);
}

/** The names along a shortest chain of dependencies from one add-on to another, with both ends. */
function chainBetween<T extends Ordered>(from: T, to: T, all: T[]): string[] | undefined {
  const chains = new Map([[from, [from.metadata.name]]]);
  for (const [addon, chain] of chains)
    for (const next of dependenciesOf(addon, all)) {
      const longer = [...chain, next.metadata.name];
      if (next.metadata.name === to.metadata.name) return longer;
      chains.getOrInsert(next, longer);
    }
  return undefined;
}

/** Names the cycle that the add-on is in, if it is in one. */
export function cycleOf<T extends Ordered>(addon: T, all: T[]): string | undefined {
  const chain = chainBetween(addon, addon, all);
  return chain && `dependsOn has a cycle: ${chain.join(" -> ")}`;
}

/** Those that must be removed first. In a cycle none can be, so those are left out. */
export function dependentsOf<T extends Ordered>(addon: T, all: T[]): T[] {
  return all.filter(
    (other) =>
      dependenciesOf(other, all).some(({ metadata }) => metadata.name === addon.metadata.name) &&
      !chainBetween(addon, other, all),
  );
}

/** Each after what it depends on, and otherwise in the given order. A cycle is an error. */
export function inDependencyOrder<T extends Ordered>(all: T[]): T[] {
  const cycle = all.map((addon) => cycleOf(addon, all)).find(Boolean);
  if (cycle) throw new Error(cycle);
  const ordered = new Set<T>();
  const add = (addon: T): void => {
    if (ordered.has(addon)) return;
    dependenciesOf(addon, all).forEach(add);
    ordered.add(addon);
  };
  all.forEach(add);
  return [...ordered];
}
