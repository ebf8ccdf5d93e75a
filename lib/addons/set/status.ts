import type { AddonSetStatus } from "../../api/addons.ts";
import { MAX_LISTED_CLUSTERS } from "../../api/schemas/addon-set.ts";
import type { AddonCondition } from "../../catalog/addons.ts";
import { addonSetCondition } from "../../catalog/addons.ts";
import { newCondition } from "../../catalog/conditions.ts";
import { printable, truncate } from "../../encoding/text.ts";
import { withTransitionTimes } from "../../workspace/status/conditions.ts";
import { kstatusConditions } from "../../workspace/status/progress.ts";
import type { SetMember, SetSnapshot } from "./members.ts";
import type { SetStep } from "./rollout.ts";
import { isSetPaused } from "./rollout.ts";

const NAMED_IN_MESSAGE = 5;
/** The reasons of Ready that last until someone acts. */
const FAILURES = ["RolloutStopped", "ClustersFailed", "SourceNotFound", "AddonRefused"];

export function namesOfMembers(members: SetMember[]): string {
  const more = members.length > NAMED_IN_MESSAGE ? ` and ${members.length - NAMED_IN_MESSAGE} more` : "";
  return `${members
    .slice(0, NAMED_IN_MESSAGE)
    .map(({ name }) => name)
    .join(", ")}${more}`;
}

function failureOf(failed: SetMember[]): string {
  const { name, reason, message = "" } = failed[0] as SetMember;
  return `It failed on ${namesOfMembers(failed)}. ${name} has ${reason}: ${truncate(message, 1000)}`;
}

function setReadiness({ set, revision }: SetSnapshot, step: SetStep, refusal?: string): AddonCondition {
  const ready = addonSetCondition;
  const { members, awaited, writes } = step;
  const matching = members.filter(({ matches }) => matches);
  const unready = matching.filter(({ upToDate, state }) => !upToDate || state !== "ready");
  const removing = set.spec.deletionPolicy === "Remove" && members.length > matching.length;
  // As with the other kinds, a pause stalls nothing while there is nothing to do.
  if (isSetPaused(set) && (unready.length > 0 || removing))
    return ready("Paused", "The set is paused, so it changes no add-on.");
  if (refusal) return ready("AddonRefused", `The API server refused an add-on: ${truncate(printable(refusal), 1000)}`);
  if (set.metadata.deletionTimestamp)
    return ready("Removing", `Waiting for the add-on to be removed from ${namesOfMembers(members)}.`);
  if (typeof revision !== "string") return ready(revision.reason, revision.message);
  const progress = `${matching.filter(({ upToDate }) => upToDate).length} of ${matching.length} clusters are up to date.`;
  const stoppers = awaited.filter(({ state }) => state === "failed");
  if (stoppers.length > 0)
    return ready("RolloutStopped", `${progress} The rollout has stopped. ${failureOf(stoppers)}`);
  const current = [...awaited, ...writes.map(({ member }) => member)];
  if (current.length > 0) return ready("RollingOut", `${progress} The rollout waits for ${namesOfMembers(current)}.`);
  const failed = unready.filter(({ state, paused }) => state === "failed" && !paused);
  if (failed.length > 0) return ready("ClustersFailed", `${progress} ${failureOf(failed)}`);
  if (unready.length > 0) return ready("ClustersNotReady", `${progress} Waiting for ${namesOfMembers(unready)}.`);
  return ready("Ready", matching.length > 0 ? `${progress} All are ready.` : "No Cluster matches the selector.");
}

/** What stops the rollout comes first, then what it waits for, then what waits for it. */
function pendingMembers(step: SetStep): NonNullable<AddonSetStatus["pendingClusters"]> {
  const awaited = new Set(step.awaited);
  const rank = (member: SetMember): number =>
    (awaited.has(member) ? 0 : member.upToDate ? 2 : 4) + Number(member.state !== "failed");
  return step.members
    .filter((member) => awaited.has(member) || (member.matches && (!member.upToDate || member.state !== "ready")))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_LISTED_CLUSTERS)
    .map(({ name, addon, upToDate, paused, state, reason }) => ({
      name,
      addon: addon?.metadata.name,
      upToDate,
      reason: !upToDate && paused ? "Paused" : state === "ready" ? "WaitingForRollout" : reason,
    }));
}

/** `refusal` is why the API server did not take the step's writes. */
export function addonSetStatusOf(snapshot: SetSnapshot, step: SetStep, refusal?: string): AddonSetStatus {
  const { set, now } = snapshot;
  const matching = step.members.filter(({ matches }) => matches);
  const updated = matching.filter(({ upToDate }) => upToDate);
  const ready = setReadiness(snapshot, step, refusal);
  const { reason, message } = ready;
  const stall = reason === "Paused" ? "Suspended" : FAILURES.includes(reason) ? "Failing" : undefined;
  const progress = kstatusConditions(
    stall && newCondition("Stalled", stall, message),
    reason === "Ready" ? undefined : message,
  );
  const pending = pendingMembers(step);
  const retained = step.members
    .filter(({ matches, cluster, addon }) => !matches && !cluster?.metadata.deletionTimestamp && addon)
    .slice(0, MAX_LISTED_CLUSTERS)
    .map(({ name }) => name);
  return {
    observedGeneration: set.metadata.generation,
    conditions: withTransitionTimes([ready, ...progress], set, now),
    matchingClusters: matching.length,
    upToDateClusters: updated.length,
    readyClusters: updated.filter(({ state }) => state === "ready").length,
    pendingClusters: pending.length > 0 ? pending : undefined,
    retainedClusters: retained.length > 0 ? retained : undefined,
  };
}
