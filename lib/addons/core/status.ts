import type { AddonStatus } from "../../api/addons.ts";
import { type AddonFinding, addonFinding } from "../../catalog/addons.ts";
import { clip, printable, timestamp } from "../../encoding/text.ts";
import { microTime } from "../../kube/resource.ts";
import { stamp } from "../../workspace/status/conditions.ts";
import { type Hindrance, hashOf, isPaused, type Situation } from "./decide.ts";
import { faultsText } from "./faults.ts";

/** What a look at the pods found, or why there was none. */
export type Pods = { pods: number; faults: string[] } | { deleted: string[] } | { error: string };

/** They keep an apply that is due from being tried, which to a reader of `error` is its failure. */
const AS_ERROR = ["KubeconfigInvalid", "TargetUnreachable", "JobCannotStart"];

function readiness(found: Pods): AddonFinding {
  if ("error" in found)
    return addonFinding("Ready", "PodsUnknown", `It is applied, but its pods cannot be seen: ${found.error}`);
  if ("deleted" in found) {
    const message = `${faultsText(found.deleted)}. The next apply makes it anew once it is gone.`;
    return addonFinding("Ready", "ObjectDeleted", clip(printable(message), 2000));
  }
  const { pods, faults } = found;
  if (faults.length === 0)
    return addonFinding(
      "Ready",
      "Ready",
      pods > 0 ? "It is applied, and its pods are ready." : "It is applied, and has no pods.",
    );
  return addonFinding("Ready", "PodsNotReady", clip(printable(`It is applied, but ${faultsText(faults)}.`), 2000));
}

function verdicts(situation: Situation, found: Hindrance | Pods): AddonFinding[] {
  const { addon, record } = situation;
  const applied = addonFinding("Applied", "Applied", "The current spec and images have been applied.");
  if (!("reason" in found)) return [readiness(found), applied];
  const { reason, message } = found;
  // Neither a pause nor a repair takes back what has been applied.
  const current = record.last?.made && record.last.hash === hashOf(situation) && record.open?.action !== "remove";
  if (current && (reason === "Paused" || reason === "JobRunning")) {
    const before = addon.status?.conditions?.find(({ type }) => type === "Ready") as AddonFinding | undefined;
    return [before ?? addonFinding("Ready", reason, message), applied];
  }
  return [addonFinding("Ready", reason, message), addonFinding("Applied", reason, message)];
}

function disableStatus({ addon, switch: { state, reason }, now }: Situation): AddonStatus["disableStatus"] {
  const before = addon.status?.disableStatus;
  const lastUpdateTime = before?.state === state && before.reason === reason ? before.lastUpdateTime : timestamp(now);
  return {
    state,
    reason,
    disabled: state === "Error" ? (before?.disabled ?? false) : state === "Disabled",
    lastUpdateTime,
  };
}

export function statusOf(situation: Situation, found: Hindrance | Pods): AddonStatus {
  const { addon, record, now } = situation;
  const { last } = record;
  const error = "reason" in found && AS_ERROR.includes(found.reason) ? found.message : last?.error;
  const paused = isPaused(situation)
    ? addonFinding("Paused", "Paused", "The add-on or its Cluster is paused.")
    : addonFinding("Paused", "NotPaused", "Not paused.");
  return {
    observedGeneration: addon.metadata.generation,
    conditions: stamp([...verdicts(situation, found), paused], addon, now),
    ...(last?.action === "apply" && {
      appliedInputHash: last.hash,
      lastApplyStartTime: microTime(last.startedAt),
      lastApplyTime: microTime(last.endedAt),
    }),
    error,
    resultYAML: error === undefined ? last?.made?.yaml : undefined,
    disableStatus: disableStatus(situation),
  };
}
