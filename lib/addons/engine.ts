import { printable, truncate } from "../encoding/text.ts";
import type { Manifest } from "../kube/builtin.ts";
import type { KubeOptions } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import type { ApiTarget } from "../kube/kubeconfig.ts";
import { applyObjects } from "./apply.ts";
import { objectsStamp } from "./model/drift.ts";
import type { AddonInputs } from "./model/inputs.ts";
import { entriesToPrune, type InventoryEntry, mergeInventory } from "./model/inventory.ts";
import { type ObjectRef, objectRefOf } from "./model/objects.ts";
import { addonTimeout, prepareObjects } from "./model/prepare.ts";
import { joinProblems, terminatingMessage } from "./model/problems.ts";
import type { ApplyResult } from "./model/record.ts";
import { resultYaml } from "./model/result.ts";
import type { IsConfidential } from "./parse.ts";
import { readManifests } from "./parse.ts";
import { type Removal, removeEntries } from "./prune.ts";
import { TargetClient } from "./target-client.ts";

/** The API server times out a request before this. */
const LONGEST_REQUEST = 65_000;

/** Where an add-on's inventory is kept. */
export interface InventoryStore {
  readonly inventory: InventoryEntry[];
  /** Resolves once it is stored. */
  save(inventory: InventoryEntry[]): Promise<void>;
}

export interface AddonContext extends Pick<KubeOptions, "signal" | "mayWrite"> {
  target: ApiTarget;
  store: InventoryStore;
}

export type AddonOutcome = { error: string } | ({ made?: ApplyResult } & Removal);

type AddonIdentity = Pick<AddonInputs, "name" | "spec">;

export function failedOutcome(error: unknown): { error: string } {
  return { error: truncate(printable(messageOf(error)), 4000) };
}

export function applyResultOf(objects: Manifest[], isConfidential: IsConfidential): ApplyResult {
  return { yaml: resultYaml(objects, isConfidential), objects: objects.map(objectRefOf) };
}

async function withTimeout(
  { target, signal: outer, mayWrite }: AddonContext,
  { spec }: AddonIdentity,
  work: (connection: TargetClient, signal: AbortSignal) => Promise<AddonOutcome>,
): Promise<AddonOutcome> {
  const timeout = addonTimeout(spec);
  const late = AbortSignal.timeout(timeout);
  const signal = outer ? AbortSignal.any([outer, late]) : late;
  try {
    const connection = new TargetClient(target, {
      signal,
      mayWrite,
      timeout: Math.min(timeout + 1000, LONGEST_REQUEST),
    });
    return await work(connection, signal);
  } catch (error) {
    if (!late.aborted) return failedOutcome(error);
    return failedOutcome(`timed out after ${timeout / 1000} s, at ${messageOf(error).replace(/: cancelled$/, "")}`);
  }
}

/** Only after an apply that has succeeded in full. */
async function pruneAndSave(
  connection: TargetClient,
  { store }: AddonContext,
  name: string,
  current: InventoryEntry[],
): Promise<Removal> {
  const removal = await removeEntries(connection, name, entriesToPrune(store.inventory, current), current);
  const earlier = current.some(({ printed }) => printed) ? store.inventory.filter(({ printed }) => printed) : [];
  await store.save(mergeInventory(earlier, current));
  return removal;
}

/** Applies the manifests, and then prunes what has left them. */
export function applyYaml(context: AddonContext, inputs: AddonInputs): Promise<AddonOutcome> {
  const { store } = context;
  return withTimeout(context, inputs, async (connection, signal) => {
    const { objects, isConfidential } = await readManifests(inputs);
    const remember = (entries: InventoryEntry[]): Promise<void> => store.save(mergeInventory(store.inventory, entries));
    const applying = { connection, signal, isConfidential, addToInventory: remember };
    const applied = await applyObjects(applying, prepareObjects(objects, inputs));
    const stamp = objectsStamp(applied.map(({ metadata }) => metadata));
    const made = { ...applyResultOf(applied, isConfidential), stamp };
    return { made, ...(await pruneAndSave(connection, context, inputs.name, made.objects)) };
  });
}

/** Takes what `applyCmd` printed into the inventory, with the UIDs that the target has for it. */
export function recordCommandOutput(
  context: AddonContext,
  inputs: AddonIdentity,
  printed: ApplyResult,
): Promise<AddonOutcome> {
  return withTimeout(context, inputs, async (connection) => {
    const objects: ObjectRef[] = [];
    const terminating: string[] = [];
    for (const object of printed.objects) {
      const live = (await connection.find(object))?.metadata;
      if (live?.deletionTimestamp) terminating.push(terminatingMessage(object, live));
      if (live?.uid) objects.push({ ...object, namespace: live.namespace, uid: live.uid });
    }
    const current = objects.map((object) => ({ ...object, printed: true }));
    if (terminating.length > 0) {
      await context.store.save(mergeInventory(context.store.inventory, current));
      throw new Error(joinProblems(terminating));
    }
    return {
      made: { yaml: printed.yaml, objects },
      ...(await pruneAndSave(connection, context, inputs.name, current)),
    };
  });
}

/** Removes what the inventory holds. */
export function removeApplied(context: AddonContext, inputs: AddonIdentity): Promise<AddonOutcome> {
  return withTimeout(context, inputs, async (connection) => {
    const removal = await removeEntries(connection, inputs.name, context.store.inventory);
    await context.store.save([]);
    return removal;
  });
}
