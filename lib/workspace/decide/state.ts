import { ANNOTATION } from "../../api/keys.ts";
import { type Condition, newCondition, type ReasonOf } from "../../catalog/conditions.ts";
import { printable, truncate } from "../../encoding/text.ts";
import { lockName, stateName } from "../resources/names.ts";
import type { Snapshot, StateSummary } from "../snapshot.ts";

type Facts = Pick<Snapshot, "object" | "record" | "state" | "retainedFrom" | "backups">;

export function knownLineage({ record, object }: Facts): string | undefined {
  return record.lineage ?? object.metadata.annotations?.[ANNOTATION.lineage];
}

export function wasProvisioned({ record, object }: Facts): boolean {
  return record.provisioned || object.status?.initialization?.provisioned === true;
}

export function retainedByAnother({ retainedFrom, object }: Facts): boolean {
  return retainedFrom !== undefined && retainedFrom !== object.metadata.uid;
}

/** The state, if it reads and is this object's. */
export function ownState(facts: Facts): StateSummary | undefined {
  const { state } = facts;
  if (state.is !== "read" || retainedByAnother(facts)) return undefined;
  return (knownLineage(facts) ?? state.lineage) === state.lineage ? state : undefined;
}

function howLost(facts: Facts): string | undefined {
  const { state } = facts;
  if (state.is === "missing")
    return knownLineage(facts) || wasProvisioned(facts) || facts.backups.length > 0 ? "is gone" : undefined;
  if (state.is !== "read") return undefined;
  if (!ownState(facts)) return "was replaced by a state of another lineage";
  return wasProvisioned(facts) && !state.inputsHash ? `has lost its annotation ${ANNOTATION.inputsHash}` : undefined;
}

const UNREADABLE = { corrupt: "StateCorrupt", inconsistent: "StateInconsistent", encrypted: "StateEncrypted" } as const;

/** Undefined while a run is active, when the state is not looked at. */
export function stateCondition(snapshot: Snapshot): Condition | undefined {
  const { state, lock, ref, backups, object, paused } = snapshot;
  const condition = (reason: ReasonOf<"StateReadable">, message: string): Condition =>
    newCondition("StateReadable", reason, message);
  if (retainedByAnother(snapshot)) {
    const message =
      "An earlier object of this name retained its state. Set spec.adoptRetainedState to take it over, or use another name.";
    return condition("RetainedStateFound", message);
  }
  if (state.is === "unread") return undefined;
  if (state.is !== "read" && paused && object.status?.observedStateSerial === undefined) {
    return condition(
      "StateNotFound",
      "There is no complete state yet. The object is paused, so clusterctl move may still be copying it.",
    );
  }
  const restore = backups[0]
    ? `Restore a backup with the annotation ${ANNOTATION.restoreState}=${backups[0].serial} (the newest)`
    : "Restore the Secret from a copy";
  const waysOut = `No Job will run. ${restore}, or set deletionPolicy: Retain to delete the object without a destroy.`;
  const lost = howLost(snapshot);
  if (lost) return condition("StateLost", `The state ${stateName(ref)} ${lost}. ${waysOut}`);
  // A state that someone is writing may look broken for a moment, so the lock is judged first.
  if (lock.is === "foreign") {
    const holder = truncate(printable(`${lock.who} (ID ${lock.id}${lock.since ? `, since ${lock.since}` : ""})`), 300);
    return condition(
      "StateLocked",
      `The state is locked by ${holder}. Wait for that run; if it is dead, use captf ctl unlock or delete the Lease ${lockName(ref)}.`,
    );
  }
  if (state.is === "missing") return condition("StateNotFound", "There is no state yet; the first apply creates it.");
  if (state.is === "read") return condition("StateRead", "The state is readable.");
  return condition(UNREADABLE[state.is], `The state ${stateName(ref)} ${state.why}. ${waysOut}`);
}
