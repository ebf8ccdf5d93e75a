import { isObject, jsonEqual, parseExact } from "../encoding/json.ts";

interface Instance {
  index_key?: string | number;
  deposed?: string;
  attributes?: Record<string, unknown> | null;
}

interface Resource {
  module?: string;
  mode: string;
  type: string;
  name: string;
  instances?: Instance[] | null;
}

/** A state that `parseState` has accepted. */
interface State {
  serial: number;
  resources?: Resource[];
}

export function resourceAddress({ module, mode, type, name }: Resource): string {
  return [module, mode === "data" && "data", type, name].filter(Boolean).join(".");
}

export function instanceAddress(of: Resource, { index_key: key }: Pick<Instance, "index_key">): string {
  return resourceAddress(of) + (key === undefined ? "" : `[${JSON.stringify(key)}]`);
}

/** A deposed object shares its instance's address, so a listing tells them apart. */
export function listedAddress(of: Resource, one: Pick<Instance, "index_key" | "deposed">): string {
  return instanceAddress(of, one) + (one.deposed ? ` (deposed ${one.deposed})` : "");
}

const managed = ({ resources }: State): [Resource, Instance][] =>
  (resources ?? []).flatMap((of) =>
    of.mode === "data" ? [] : (of.instances ?? []).map((one): [Resource, Instance] => [of, one]),
  );

/** What distinguishes each managed instance from its replacement, by address: its ID, or else all its attributes. */
export function identitiesIn(raw: Buffer): Map<string, unknown> {
  const instances = managed(JSON.parse(raw.toString()));
  return new Map(instances.map(([of, one]) => [listedAddress(of, one), one.attributes?.id ?? one.attributes]));
}

/** Each moved instance accounts for one missing one. Equal attributes pair first, since some resources have no ID. */
function withoutMoved(missing: [Resource, Instance][], moved: [Resource, Instance][]): [Resource, Instance][] {
  const [dropped, unpaired] = [new Set(missing), new Set(moved)];
  for (const identify of [(one: Instance) => one.attributes, (one: Instance) => one.attributes?.id])
    for (const entry of unpaired) {
      const [to, now] = entry;
      const origin = dropped
        .values()
        .find(
          ([of, one]) => of.type === to.type && isObject(one.attributes) && jsonEqual(identify(one), identify(now)),
        );
      if (!origin) continue;
      dropped.delete(origin);
      unpaired.delete(entry);
    }
  return [...dropped];
}

/**
 * A refreshed state, with the instances that it dropped put back as they were. Returns `before` if nothing else has
 * changed.
 */
export function withDroppedInstances(before: Buffer, refreshed: Buffer): Buffer {
  const [old, fresh] = [before, refreshed].map((raw) => parseExact(raw.toString())) as [State, State];
  const addresses = new Set(managed(fresh).map(([of, one]) => listedAddress(of, one)));
  const known = new Set(managed(old).map(([of, one]) => listedAddress(of, one)));
  // A `moved` block takes effect in a refresh too.
  const moved = managed(fresh).filter(([of, one]) => !known.has(listedAddress(of, one)));
  const missing = managed(old).filter(([of, one]) => !addresses.has(listedAddress(of, one)));
  const resources = new Map((fresh.resources ?? []).map((of) => [resourceAddress(of), of]));
  for (const [of, one] of withoutMoved(missing, moved)) {
    const home = resources.getOrInsert(resourceAddress(of), { ...of, instances: [] });
    home.instances = [...(home.instances ?? []), one];
  }
  const merged = { ...fresh, resources: [...resources.values()] };
  return jsonEqual({ ...merged, serial: 0 }, { ...old, serial: 0 }) ? before : Buffer.from(JSON.stringify(merged));
}
