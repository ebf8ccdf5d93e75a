import type { Operation } from "../../api/contract.ts";
import { isApplyOrPlan, isCheck } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import type { Condition, ReasonOf } from "../../catalog/conditions.ts";
import { newCondition } from "../../catalog/conditions.ts";
import { truncate } from "../../encoding/text.ts";
import type { Wait } from "../decide/decision.ts";
import { POLL_INTERVAL, wait } from "../decide/decision.ts";
import { knownLineage, ownState, retainedByAnother } from "../decide/state.ts";
import type { Snapshot } from "../snapshot.ts";
import { conditionOf } from "../status/conditions.ts";
import type { ClusterOwner, StateIndex } from "./format.ts";
import { newestCopy } from "./format.ts";

/** In `captf.io/store-owner`: another management cluster has taken the object over. */
export const TAKEN_OVER = "taken-over";

/** What a snapshot has of the store. ctl has only the condition, from the status. */
export interface ObservedStore {
  condition: Condition;
  /** The value that `captf.io/store-owner` should have, if that is known. */
  claim?: string;
  /** The object lacks this state, and should take it. */
  take?: StateIndex;
  /** The object has never had a state here, and the store may hold one for it. */
  mayHaveState?: boolean;
  /** It waits only for a copy of its cluster's objects, whose end has it reconciled. */
  awaitsCopy?: boolean;
}

/** What the store has said of an object and its cluster. */
export interface StoreAnswer {
  /** Why it is not being asked, or why the answer is incomplete. */
  fault?: string;
  /** As last seen. Undefined if it has not been read, and null if the cluster has none. */
  owner?: ClusterOwner | null;
  index?: StateIndex | null;
}

type Facts = Pick<Snapshot, "object" | "ref" | "record" | "state" | "retainedFrom" | "backups" | "clusterUid" | "now">;

const condition = (reason: ReasonOf<"StateStoreReady">, message: string): Condition =>
  newCondition("StateStoreReady", reason, message);

const lastClaim = ({ object }: Pick<Facts, "object">): string | undefined =>
  object.metadata.annotations?.[ANNOTATION.storeOwner];

/** Under which UID the object runs here. A Cluster may be gone before its objects are. */
export function ownClaim(facts: Pick<Facts, "object" | "clusterUid">): string | undefined {
  const last = lastClaim(facts);
  return facts.clusterUid ?? (last === TAKEN_OVER ? undefined : last);
}

/** Whether no apply has made anything that its state lists. */
export function isUnbuilt(facts: Facts): boolean {
  const state = ownState(facts);
  return facts.state.is === "missing" || (state !== undefined && !state.inputsHash && state.resources === 0);
}

/** A retained state that the object has not adopted is none of its making. */
const hasBuilt = (facts: Facts): boolean => !isUnbuilt(facts) && !retainedByAnother(facts);

/**
 * Whether another Cluster has become the owner after this object built something under `claim`. An owner that is older
 * than the object does not count.
 */
export function wasTakenOver(
  object: Facts["object"],
  built: boolean,
  claim: string,
  owner: ClusterOwner | null,
): boolean {
  const last = lastClaim({ object });
  if (last === TAKEN_OVER) return true;
  const earlier = owner && Date.parse(owner.since) < Date.parse(object.metadata.creationTimestamp ?? "");
  return built && last === claim && owner !== null && owner.uid !== claim && !earlier;
}

/** How long a Cluster waits before it claims back a name that is still unused. Otherwise two would take it in turns. */
export const TIME_TO_BUILD = 600_000;

export type ClaimRight = "now" | "ifUnused" | undefined;

/**
 * Whether this object may make its Cluster the owner. It may `now` if there is none, or if it ran under the owner and has
 * come here with its state, as a move brings it. Otherwise that is allowed only while the store has no live state of the cluster.
 */
export function mayClaim(facts: Facts, owner: ClusterOwner | null): ClaimRight {
  const [last, claim] = [lastClaim(facts), ownClaim(facts)];
  if (!claim || owner?.uid === claim || wasTakenOver(facts.object, hasBuilt(facts), claim, owner)) return undefined;
  if (!owner || (owner.uid === last && ownState(facts))) return "now";
  return last === claim && facts.now < Date.parse(owner.since) + TIME_TO_BUILD ? undefined : "ifUnused";
}

/** Why the object's state must not replace the one in the store, if it must not. */
export function conflictWith(
  index: StateIndex | null | undefined,
  { uid, lineage, serial, restored }: { uid?: string; lineage: string; serial: number; restored?: boolean },
): string | undefined {
  if (!index || index.ended?.how === "destroyed") return undefined;
  const newest = newestCopy(index);
  if (index.lineage === lineage)
    return newest && newest.serial > serial
      ? `serial ${newest.serial} of the state, which here is at ${serial}`
      : undefined;
  // A person has put this state in place of the one that the object had.
  return index.ended || index.uid === uid || restored ? undefined : "a live state of another lineage";
}

function ownedElsewhere({ ref }: Facts, owner: ClusterOwner | null | undefined): Condition {
  const since = owner ? ` since ${owner.since}` : "";
  return condition(
    "OwnedElsewhere",
    `The store has the cluster ${ref.cluster} under another management cluster, or an earlier Cluster of that name${since}. No Job runs here. If that one is gone, take over with captf ctl recover.`,
  );
}

function waiting(fault: string | undefined, reason: ReasonOf<"StateStoreReady"> = "WaitingForStateStore"): Condition {
  return condition(reason, `Waiting for the TerraformStateStore: ${fault ?? "it has not answered yet"}.`);
}

const IN_ORDER = condition("Owned", "The store has no other owner and no newer state for this object.");

/** For an object with no state, or one that was interrupted while it took its state from the store. */
function withoutState(facts: Facts, index: StateIndex | null): Omit<ObservedStore, "claim"> {
  const { object, record } = facts;
  const lineage = knownLineage(facts);
  const own = index && (lineage === undefined || lineage === index.lineage);
  // With a record of its own, the object has lost its state, and a person chooses what to restore.
  if (!own || index.ended?.how === "destroyed" || (record.lineage && !record.recovered)) return { condition: IN_ORDER };
  if (!index.ended || object.spec.adoptRetainedState) return { condition: IN_ORDER, take: index };
  if (object.metadata.annotations?.[ANNOTATION.run] === "retry") return { condition: IN_ORDER };
  const message = `The store has a state that an earlier object of this name retained. Set spec.adoptRetainedState to take it, or build anew with the annotation ${ANNOTATION.run}=retry.`;
  return { condition: condition("RetainedInStore", message) };
}

/** An object that was taken over stays stopped, even if the store is deleted. */
export function withoutStore(facts: Facts): ObservedStore | undefined {
  return lastClaim(facts) === TAKEN_OVER ? { condition: ownedElsewhere(facts, undefined) } : undefined;
}

function verdictOf(facts: Facts, { fault, owner, index }: StoreAnswer): ObservedStore {
  const [last, claim, state] = [lastClaim(facts), ownClaim(facts), ownState(facts)];
  if (owner ? owner.uid !== claim : last === TAKEN_OVER) {
    // The object may claim the cluster, and that claim has only not been written yet.
    if (owner && mayClaim(facts, owner) === "now") return { condition: waiting(fault, "WaitingForHandover") };
    const takenOver = claim && wasTakenOver(facts.object, hasBuilt(facts), claim, owner ?? null);
    return { condition: ownedElsewhere(facts, owner), claim: takenOver ? TAKEN_OVER : undefined };
  }
  if (!owner && last !== undefined && last !== claim) return { condition: waiting(fault, "WaitingForHandover") };
  const known = owner ? { claim } : {};
  const { uid } = facts.object.metadata;
  const conflict = state && conflictWith(index, { ...state, uid, restored: facts.record.restored });
  if (conflict) {
    const message = `The store has ${conflict}. No Job runs until you restore a copy with captf ctl restore.`;
    return { ...known, condition: condition("StoreAhead", message) };
  }
  const taking = facts.record.recovered && !state && facts.state.is !== "unread";
  if (!isUnbuilt(facts) && !taking) return { ...known, condition: IN_ORDER };
  if (fault || !owner || index === undefined) return { ...known, condition: waiting(fault) };
  return { ...known, ...(state || retainedByAnother(facts) ? { condition: IN_ORDER } : withoutState(facts, index)) };
}

export function judgeStore(facts: Facts, answer: StoreAnswer): ObservedStore {
  const verdict = verdictOf(facts, answer);
  const { index } = answer;
  const live = index && !index.ended && verdict.condition.reason !== "OwnedElsewhere";
  const stateless = facts.state.is === "missing" && !knownLineage(facts);
  return stateless && (live || index === undefined) ? { ...verdict, mayHaveState: true } : verdict;
}

/** What the status shows. A state from the store is in doubt until a check has found nothing to change. */
export function storeCondition({ store, record }: Pick<Snapshot, "store" | "record">): Condition | undefined {
  if (
    record.recovered !== "unchecked" ||
    (store && !["Owned", "Verifying", "RecoveredStateDiffers"].includes(store.condition.reason))
  )
    return store?.condition;
  if (!record.drift)
    return condition("Verifying", "The state came from the store. A plan must show that it is complete.");
  const message = `The state came from the store, and its plan is not empty: ${truncate(record.drift.resources?.join(", ") ?? "", 600)}. Import what the state lacks, and go on with the annotation ${ANNOTATION.run}=retry.`;
  return condition("RecoveredStateDiffers", message);
}

const BLOCKS: Record<string, ((op: Operation) => boolean) | undefined> = {
  OwnedElsewhere: () => true,
  WaitingForHandover: () => true,
  StoreAhead: (op) => op !== "restore",
  WaitingForStateStore: isApplyOrPlan,
  CopyUnreadable: (op) => op !== "restore",
  RetainedInStore: isApplyOrPlan,
  Verifying: (op) => !isCheck(op) && op !== "restore",
  RecoveredStateDiffers: (op) => !isCheck(op) && op !== "restore",
};

export function storeWait(snapshot: Snapshot, op: Operation): Wait | undefined {
  const found = storeCondition(snapshot);
  if (!found || !BLOCKS[found.reason]?.(op)) return undefined;
  return wait("StateStoreNotReady", found.message, {
    until: snapshot.store?.awaitsCopy ? undefined : snapshot.now + POLL_INTERVAL,
  });
}

/** Whether the object's status says that another management cluster runs it. */
export function reportsOtherOwner({ status }: TerraformObject): boolean {
  return conditionOf(status, "StateStoreReady")?.reason === "OwnedElsewhere";
}
