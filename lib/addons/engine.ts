import { printable, truncate } from "../encoding/text.ts";
import type { Manifest } from "../kube/builtin.ts";
import type { KubeOptions } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import type { ApiTarget } from "../kube/kubeconfig.ts";
import { applyObjects } from "./apply.ts";
import { Connection } from "./connection.ts";
import { faultsText } from "./core/faults.ts";
import { type Entry, including, leftBehind } from "./core/inventory.ts";
import { type Identity, identityOf } from "./core/objects.ts";
import { type Inputs, prepare, timeoutOf } from "./core/prepare.ts";
import { dyingText } from "./core/refusals.ts";
import { resultYaml } from "./core/result.ts";
import { type Removal, removeEntries } from "./prune.ts";
import { readObjects } from "./read.ts";

/** The API server gives up by then. */
const LONGEST_REQUEST = 65_000;

/** Where an add-on's inventory is kept. */
export interface Ledger {
  readonly inventory: Entry[];
  /** Resolves once it is durable. */
  save(inventory: Entry[]): Promise<void>;
}

export interface Workplace extends Pick<KubeOptions, "signal" | "mayWrite"> {
  target: ApiTarget;
  ledger: Ledger;
}

/** What an apply has made. */
export interface Made {
  yaml: string;
  objects: Identity[];
}

export type Outcome = { error: string } | ({ made?: Made } & Removal);

export function failure(error: unknown): { error: string } {
  return { error: truncate(printable(messageOf(error)), 4000) };
}

export function madeOf(objects: Manifest[]): Made {
  return { yaml: resultYaml(objects), objects: objects.map(identityOf) };
}

async function within(
  { target, signal: outer, mayWrite }: Workplace,
  { spec }: Pick<Inputs, "spec">,
  work: (connection: Connection, signal: AbortSignal) => Promise<Outcome>,
): Promise<Outcome> {
  const timeout = timeoutOf(spec);
  const late = AbortSignal.timeout(timeout);
  const signal = outer ? AbortSignal.any([outer, late]) : late;
  try {
    return await work(
      new Connection(target, { signal, mayWrite, timeout: Math.min(timeout + 1000, LONGEST_REQUEST) }),
      signal,
    );
  } catch (error) {
    return failure(
      late.aborted ? `timed out after ${timeout / 1000} s, at ${messageOf(error).replace(/: cancelled$/, "")}` : error,
    );
  }
}

/** Only after an apply that has succeeded in full. */
async function settle(connection: Connection, { ledger }: Workplace, name: string, current: Entry[]): Promise<Removal> {
  const removal = await removeEntries(connection, name, leftBehind(ledger.inventory, current), current);
  const earlier = current.some(({ printed }) => printed) ? ledger.inventory.filter(({ printed }) => printed) : [];
  await ledger.save(including(earlier, current));
  return removal;
}

/** Applies `spec.yaml`, and then prunes what has left it. */
export function applyYaml(place: Workplace, inputs: Inputs): Promise<Outcome> {
  const { ledger } = place;
  return within(place, inputs, async (connection, signal) => {
    const objects = prepare(await readObjects(inputs.spec.yaml ?? ""), inputs);
    // A template that rendered to nothing would prune everything.
    if (objects.length === 0) throw new Error("the YAML holds no object; to remove the add-on, disable or delete it");
    const remember = (entries: Entry[]): Promise<void> => ledger.save(including(ledger.inventory, entries));
    const made = madeOf(await applyObjects({ connection, signal, remember }, objects));
    return { made, ...(await settle(connection, place, inputs.name, made.objects)) };
  });
}

/** Takes what `applyCmd` printed into the inventory, with the UIDs that the target has for it. */
export function takePrinted(place: Workplace, inputs: Pick<Inputs, "name" | "spec">, printed: Made): Promise<Outcome> {
  return within(place, inputs, async (connection) => {
    const objects: Identity[] = [];
    const dying: string[] = [];
    for (const object of printed.objects) {
      const live = (await connection.find(object))?.metadata;
      if (live?.deletionTimestamp) dying.push(dyingText(object, live));
      if (live?.uid) objects.push({ ...object, namespace: live.namespace, uid: live.uid });
    }
    const current = objects.map((object) => ({ ...object, printed: true }));
    if (dying.length > 0) {
      await place.ledger.save(including(place.ledger.inventory, current));
      throw new Error(faultsText(dying));
    }
    return { made: { ...printed, objects }, ...(await settle(connection, place, inputs.name, current)) };
  });
}

/** Removes what the inventory holds. */
export function removeApplied(place: Workplace, inputs: Pick<Inputs, "name" | "spec">): Promise<Outcome> {
  return within(place, inputs, async (connection) => {
    const removal = await removeEntries(connection, inputs.name, place.ledger.inventory);
    await place.ledger.save([]);
    return removal;
  });
}
