import { sleep } from "../kube/backoff.ts";
import type { Manifest } from "../kube/builtin.ts";
import { Applier } from "./applier.ts";
import type { Connection, Kind } from "./connection.ts";
import { faultsText } from "./core/faults.ts";
import type { Entry } from "./core/inventory.ts";
import { DEFINITION, describe, groupKind, identityOf, isFoundation } from "./core/objects.ts";

const POLL = 100;
/** Each object is read before it is applied. Reading several at once keeps that from doubling the round trips. */
const READ_AT_ONCE = 10;

export interface Applying {
  connection: Connection;
  /** Aborts when the time is up. */
  signal: AbortSignal;
  /** Makes durable what is about to be applied. */
  remember(entries: Entry[]): Promise<void>;
}

/** The kinds that a CRD makes the server serve. */
function definedBy(definition: Manifest): Pick<Manifest, "apiVersion" | "kind">[] {
  const { group, names, versions } = definition.spec as {
    group: string;
    names: { kind: string };
    versions: { name: string; served: boolean }[];
  };
  return versions
    .filter(({ served }) => served)
    .map(({ name }) => ({ apiVersion: `${group}/${name}`, kind: names.kind }));
}

/** Discovery lists a kind only once its CRD is established. */
async function awaitKinds({ connection, signal }: Applying, applied: Manifest[], rest: Manifest[]): Promise<void> {
  const used = applied
    .filter((object) => groupKind(object) === DEFINITION)
    .flatMap(definedBy)
    .filter(({ apiVersion, kind }) => rest.some((object) => object.apiVersion === apiVersion && object.kind === kind));
  for (const type of used) {
    for (; !(await connection.kindOf(type)); connection.forgetKinds()) {
      await sleep(POLL, signal);
      if (signal.aborted) throw new Error(`the CRD of ${type.kind} is not established`);
    }
  }
}

async function applyStage(
  { connection, remember }: Applying,
  objects: Manifest[],
  faults: string[],
): Promise<Manifest[]> {
  const placed: [Kind, Manifest][] = [];
  for (const object of objects) {
    const resource = await connection.kindOf(object);
    if (!resource) {
      faults.push(
        `${describe(identityOf(object))}: the cluster has no such kind in ${object.apiVersion}; is its CRD installed?`,
      );
      continue;
    }
    const namespace = resource.namespaced ? object.metadata.namespace || connection.namespace : undefined;
    placed.push([resource, { ...object, metadata: { ...object.metadata, namespace } }]);
  }
  await remember(placed.map(([, object]) => identityOf(object)));
  const applied: Manifest[] = [];
  for (let start = 0; start < placed.length; start += READ_AT_ONCE) {
    const batch = placed
      .slice(start, start + READ_AT_ONCE)
      .map(([kind, object]) => new Applier(connection, kind, object));
    for (const applier of batch) applier.readAhead();
    for (const applier of batch) {
      const result = await applier.apply();
      if (typeof result === "string") faults.push(result);
      else applied.push(result);
    }
  }
  return applied;
}

/** Goes on past an object that is refused, as kubectl does, since a later one may be what it lacks. It deletes nothing. */
export async function applyObjects(applying: Applying, objects: Manifest[]): Promise<Manifest[]> {
  const faults: string[] = [];
  const rest = objects.filter((object) => !isFoundation(object));
  const first = await applyStage(applying, objects.filter(isFoundation), faults);
  await awaitKinds(applying, first, rest);
  const second = await applyStage(applying, rest, faults);
  if (faults.length > 0) throw new Error(faultsText(faults));
  return [...first, ...second];
}
