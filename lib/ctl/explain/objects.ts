import { identities, type TerraformObject } from "../../api/kinds.ts";
import { timestamp } from "../../encoding/text.ts";
import { ignoring } from "../../kube/errors.ts";
import type { Decision } from "../../workspace/decide/decision.ts";
import { decide } from "../../workspace/decide/index.ts";
import type { Snapshot } from "../../workspace/snapshot.ts";
import { conditionOf, isObserved } from "../../workspace/status/conditions.ts";
import { statusOf } from "../../workspace/status/index.ts";
import { type Cause, causeOf } from "../cause.ts";
import type { Ctl } from "../context.ts";
import { unlessForbidden } from "../errors.ts";
import { observeTarget } from "../observe.ts";
import { objectsOfCluster, type TargetObject } from "../refs.ts";
import { remediesFor } from "../remedies/index.ts";
import { inspectWith } from "../remedies/remedy.ts";
import { awaitedObjects } from "../tree.ts";
import { type CauseLink, type Explanation, nextActionOf } from "../views/explain.ts";

interface Examined {
  /** With the status that the manager would write now, where that can be worked out. */
  target: TargetObject;
  cause?: Cause;
  decision?: Decision;
  snapshot?: Snapshot;
}

/** What the manager learns only by trying to start a Job, or from flags that may not have been seen. */
const FOUND_AT_START = [
  "MirrorFailed",
  "RBACFailed",
  "JobRejected",
  "SecretNotFound",
  "CredentialsIncomplete",
  "WaitingForJobSlot",
  "Held",
];

const POLICY_WAITS = ["PolicyDenied", "PolicyFailed", "WaitingForChangeWindow"];

async function examine(ctl: Ctl, target: TargetObject, unseen: string[]): Promise<Examined> {
  const stored = causeOf(target.adapter, target.object);
  const flags: string[] = [];
  const observation = await observeTarget(ctl, target, flags).catch(
    unlessForbidden(unseen, "the state, inputs and Jobs, so this is the status that the manager last wrote"),
  );
  if (!observation) return { target, cause: stored };
  unseen.push(...flags);
  const { snapshot, policiesRefused } = observation;
  if (policiesRefused) unlessForbidden(unseen, "the policies")(policiesRefused);
  // Without the policies, only the status tells what they hold.
  const byPolicy = snapshot.record.plan?.policyHash || POLICY_WAITS.includes(stored?.reason ?? "");
  if (policiesRefused && byPolicy) return { target, cause: stored };
  const decision = decide(snapshot);
  if (decision.do !== "wait" && decision.do !== "start")
    return { target, snapshot, decision, cause: isObserved(target.object) ? undefined : stored };
  const object: TerraformObject = { ...target.object, status: statusOf(snapshot, decision) };
  const starting = decision.do === "start" && [...FOUND_AT_START, "NotObserved"].includes(stored?.reason ?? "");
  const cause = starting ? stored : causeOf(target.adapter, object);
  return { target: { ...target, object }, snapshot, decision, cause };
}

/** Prefers an object that needs a person, and then one that is being deleted. */
function mostRelevant(candidates: TargetObject[]): TargetObject | undefined {
  const rank = ({ adapter, object }: TargetObject): number =>
    causeOf(adapter, object)?.waitsFor === "person" ? 0 : object.metadata.deletionTimestamp ? 1 : 2;
  return candidates.toSorted((a, b) => rank(a) - rank(b))[0];
}

function linkOf({ target: { name, object }, cause }: Examined): CauseLink[] {
  const job = object.status?.activeJob;
  if (cause) return [{ object: name, ...cause }];
  if (!job) return [];
  const message = `The ${job.operation} Job ${job.name} is running.`;
  return [{ object: name, reason: "JobActive", message, waitsFor: "time" }];
}

async function chainFrom(ctl: Ctl, first: Examined, unseen: string[]): Promise<Examined[]> {
  const { ref } = first.target;
  const chain = [first];
  const unblocked = !first.cause && !first.target.adapter.member;
  const waitsOnOthers = unblocked || ["cluster", "members"].includes(first.cause?.waitsFor ?? "");
  const refused = unlessForbidden(unseen, "the rest of the cluster");
  const related =
    waitsOnOthers && ref.cluster ? await objectsOfCluster(ctl, ref.namespace, ref.cluster).catch(refused) : [];
  if (unblocked) {
    const member = mostRelevant(
      related?.filter(({ adapter, object }) => adapter.member && causeOf(adapter, object)) ?? [],
    );
    const examined = member && (await examine(ctl, member, unseen));
    return examined?.cause ? [first, examined] : chain;
  }
  for (let { cause } = first; cause; ) {
    const next = mostRelevant(
      awaitedObjects(cause, related ?? []).filter(({ name }) => !chain.some(({ target }) => target.name === name)),
    );
    const examined = next && (await examine(ctl, next, unseen));
    if (!examined || linkOf(examined).length === 0) break;
    // If the member is not being deleted, the deletion waits for a person to delete it, so the chain ends here.
    if (cause.reason === "DependentsExist" && !next.object.metadata.deletionTimestamp) break;
    chain.push(examined);
    cause = examined.cause;
  }
  return chain;
}

export async function explanationOf(ctl: Ctl, subject: TargetObject): Promise<Explanation> {
  const unseen: string[] = [];
  const first = await examine(ctl, subject, unseen);
  const chain = await chainFrom(ctl, first, unseen);
  const { target, cause, snapshot } = chain.at(-1) as Examined;
  const identityName = snapshot?.effective.identity ?? /identity (\S+) does not/.exec(cause?.message ?? "")?.[1];
  const identity =
    cause?.condition === "IdentityAllowed" && identityName
      ? await ctl.kube.get(identities, { name: identityName }).catch(ignoring(403))
      : undefined;
  const suggest = ctl.suggest(target.ref.namespace);
  const follow = inspectWith("Follow the Job", suggest.ctl("logs", target.name, "-f"));
  const meanwhile = target.object.status?.activeJob ? [follow] : [];
  return {
    object: first.target.name,
    ready: conditionOf(first.target.object.status, "Ready")?.status ?? "Unknown",
    observedAt: timestamp(ctl.now()),
    next: first.decision && nextActionOf(first.decision),
    chain: chain.flatMap(linkOf),
    remedies: cause ? remediesFor({ target, cause, suggest, identity }) : meanwhile,
    unseen: [...new Set(unseen)],
  };
}
