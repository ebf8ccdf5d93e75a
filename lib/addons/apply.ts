import { sleep } from "../kube/backoff.ts";
import type { Manifest } from "../kube/builtin.ts";
import { ObjectApplier } from "./applier.ts";
import type { InventoryEntry } from "./model/inventory.ts";
import { CRD_KIND, describeObject, groupKind, isNamespaceOrCrd, objectRefOf } from "./model/objects.ts";
import { joinProblems } from "./model/problems.ts";
import type { IsConfidential } from "./parse.ts";
import type { ServedResource, TargetClient } from "./target-client.ts";

const POLL = 100;
/** Each object is read before it is applied. Reading several at once keeps that from doubling the round trips. */
const READ_AT_ONCE = 10;

interface ApplyContext {
  connection: TargetClient;
  /** Aborts when the time is up. */
  signal: AbortSignal;
  isConfidential: IsConfidential;
  /** Stores the entries before their objects are applied. */
  addToInventory(entries: InventoryEntry[]): Promise<void>;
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
async function awaitKinds({ connection, signal }: ApplyContext, applied: Manifest[], rest: Manifest[]): Promise<void> {
  const used = applied
    .filter((object) => groupKind(object) === CRD_KIND)
    .flatMap(definedBy)
    .filter(({ apiVersion, kind }) => rest.some((object) => object.apiVersion === apiVersion && object.kind === kind));
  for (const type of used) {
    for (; !(await connection.resourceOf(type)); connection.clearDiscovery()) {
      await sleep(POLL, signal);
      if (signal.aborted) throw new Error(`the CRD of ${type.kind} is not established`);
    }
  }
}

async function applyStage(
  { connection, addToInventory, isConfidential }: ApplyContext,
  objects: Manifest[],
  faults: string[],
): Promise<Manifest[]> {
  const placed: [ServedResource, Manifest][] = [];
  for (const object of objects) {
    const resource = await connection.resourceOf(object);
    if (!resource) {
      const what = describeObject(objectRefOf(object));
      faults.push(`${what}: the cluster has no such kind in ${object.apiVersion}; is its CRD installed?`);
      continue;
    }
    const namespace = resource.namespaced ? object.metadata.namespace || connection.namespace : undefined;
    placed.push([resource, { ...object, metadata: { ...object.metadata, namespace } }]);
  }
  await addToInventory(placed.map(([, object]) => objectRefOf(object)));
  const applied: Manifest[] = [];
  for (let start = 0; start < placed.length; start += READ_AT_ONCE) {
    const batch = placed
      .slice(start, start + READ_AT_ONCE)
      .map(([kind, object]) => new ObjectApplier(connection, kind, object, isConfidential(objectRefOf(object))));
    for (const applier of batch) applier.prefetch();
    for (const applier of batch) {
      const result = await applier.apply();
      if (typeof result === "string") faults.push(result);
      else applied.push(result);
    }
  }
  return applied;
}

/** Continues after a rejected object, as kubectl does, since it may depend on a later one. It deletes nothing. */
export async function applyObjects(context: ApplyContext, objects: Manifest[]): Promise<Manifest[]> {
  const faults: string[] = [];
  const rest = objects.filter((object) => !isNamespaceOrCrd(object));
  const first = await applyStage(context, objects.filter(isNamespaceOrCrd), faults);
  await awaitKinds(context, first, rest);
  const second = await applyStage(context, rest, faults);
  if (faults.length > 0) throw new Error(joinProblems(faults));
  return [...first, ...second];
}
