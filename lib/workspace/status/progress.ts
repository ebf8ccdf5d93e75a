import { isCheck } from "../../api/contract.ts";
import type { Condition, ConditionStatus, ConditionType, ReasonOf } from "../../catalog/conditions.ts";
import { needsAttention, newCondition } from "../../catalog/conditions.ts";
import type { Start, Wait } from "../decide/decision.ts";
import type { Snapshot } from "../snapshot.ts";
import { conditionOf } from "./conditions.ts";

type StalledReason = Exclude<ReasonOf<"Stalled">, "NotStalled">;

/** In the order in which the manager checks them. One that is False stops a change until someone fixes its cause. */
const PREREQUISITES: ConditionType[] = [
  "StateStoreReady",
  "StateReadable",
  "DependenciesReady",
  "IdentityAllowed",
  "CredentialsMirrored",
  "RunnerRBACReady",
];

/** The reasons that need a person, though they are no failure. */
const NOT_FAILURES: Record<string, StalledReason | undefined> = {
  DestructivePlanBlocked: "ApprovalNeeded",
  PlanAwaitingApproval: "ApprovalNeeded",
  PlanChanged: "ApprovalNeeded",
  Paused: "Suspended",
  Held: "Suspended",
  Protected: "Suspended",
};

/** The conditions that tell whether the change in hand can go on. The result of a run does not, once another follows. */
function decisiveTypes({ run, record }: Snapshot, decision: Wait | Start): ConditionType[] {
  if (run && !isCheck(run.run.op)) {
    const stuck = (run.is === "starting" && run.problem) || record.obstacle;
    return stuck ? ["ApplyJobSucceeded"] : [];
  }
  if (decision.do === "start" && !isCheck(decision.op)) return [];
  if (run || decision.reason === "ReadingImageLabels") return ["Paused", ...PREREQUISITES];
  return ["Paused", ...PREREQUISITES, "ApplyJobSucceeded", "OutputsValid"];
}

function stalledBy(snapshot: Snapshot, decision: Wait | Start, conditions: Condition[]): Condition | undefined {
  const { run, object } = snapshot;
  const before = conditionOf(object.status, "Stalled");
  // What an apply waits for is not worked out during a check.
  if (run && isCheck(run.run.op) && before?.status === "True")
    if (before.observedGeneration === object.metadata.generation) return before;
  const found = decisiveTypes(snapshot, decision)
    .flatMap((type) => conditions.filter((condition) => condition.type === type))
    .find((condition) => needsAttention(condition) || NOT_FAILURES[condition.reason]);
  return found && newCondition("Stalled", NOT_FAILURES[found.reason] ?? "Failing", `${found.type}: ${found.message}`);
}

/** The condition that shows that the object is not yet as its spec asks, if one does. */
function unfinishedIn(conditions: Condition[], provisioned: boolean): Condition | undefined {
  const having = (type: ConditionType, status?: ConditionStatus): Condition | undefined =>
    conditions.find((condition) => condition.type === type && (!status || condition.status === status));
  return (
    having("Deleting", "True") ??
    having("InputsApplied", "False") ??
    having("OutputsValid", "False") ??
    (provisioned ? undefined : having("InfrastructureHealthy"))
  );
}

/**
 * kstatus's two conditions, of which at most one is True. They repeat the messages of the other conditions, so they
 * cause no status write of their own.
 */
export function progressConditions(
  snapshot: Snapshot,
  decision: Wait | Start,
  conditions: Condition[],
  provisioned: boolean,
): Condition[] {
  const unfinished = unfinishedIn(conditions, provisioned);
  const stalled = unfinished && stalledBy(snapshot, decision, conditions);
  return kstatusConditions(stalled, unfinished?.message);
}

/** `unfinished` says what is under way, if anything is. */
export function kstatusConditions(stalled: Condition | undefined, unfinished: string | undefined): Condition[] {
  if (stalled) return [newCondition("Reconciling", "NotProgressing", "See the condition Stalled."), stalled];
  return [
    unfinished === undefined
      ? newCondition("Reconciling", "Reconciled", "No change is outstanding.")
      : newCondition("Reconciling", "Progressing", unfinished),
    newCondition("Stalled", "NotStalled", "No change waits for a person."),
  ];
}
