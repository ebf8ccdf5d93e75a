import { ANNOTATION, finalizerOf, LABEL } from "../../api/keys.ts";
import { type Notice, notice } from "../../catalog/events.ts";
import { clip, printable } from "../../encoding/text.ts";
import { ownerProblem } from "../../kinds/owners.ts";
import { applyCause, currentPlan, waitingPlan, wantsRemediation } from "../decide/apply.ts";
import type { Start, Wait } from "../decide/decision.ts";
import { requestedRun } from "../decide/preconditions.ts";
import { restoreAnswer } from "../decide/restore.ts";
import { ownState, retainedByAnother } from "../decide/state.ts";
import { PIN_ANNOTATIONS, pinOf } from "../inputs/pin.ts";
import { readOutputs } from "../outputs/read.ts";
import { approvalHash, isDestructive } from "../plan/counts.ts";
import type { Snapshot } from "../snapshot.ts";
import { labelValue } from "./names.ts";

export interface ObjectPatch {
  metadata: object;
  spec?: object;
  notices: Notice[];
}

type Marks = Record<string, string | null | undefined>;

const RUN_REQUESTS = ["drift", "refresh", "remediate", "retry"];

function changed(current: Record<string, string> | undefined, wanted: Marks): object | undefined {
  const entries = Object.entries(wanted).filter(
    ([key, value]) => value !== undefined && value !== (current?.[key] ?? null),
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The user's annotations that have been answered, or can never be. An approval is good only for the waiting plan. */
function spentRequests(snapshot: Snapshot, decision: Wait | Start): Marks {
  const { annotations } = snapshot.object.metadata;
  const request = requestedRun(snapshot);
  const idle = decision.reason === "UpToDate";
  const plan = currentPlan(snapshot);
  const planned = plan && approvalHash(plan.hash, plan.digest);
  const moot = (request === "retry" && idle) || (request === "remediate" && !wantsRemediation(snapshot));
  const approval = (key: string): Marks => ({
    [key]: annotations?.[key] === planned ? undefined : null,
  });
  return {
    ...approval(ANNOTATION.approvePlan),
    ...approval(ANNOTATION.approveDestructivePlan),
    ...spentPin(snapshot),
    [ANNOTATION.restoreState]: restoreAnswer(snapshot)?.ok ? null : undefined,
    [ANNOTATION.run]: !RUN_REQUESTS.includes(request ?? "") || moot ? null : undefined,
  };
}

/** An admission ends with its image. A force with no apply to let through must not lie in wait for a later change. */
function spentPin(snapshot: Snapshot): Marks {
  const { object, desired } = snapshot;
  if (pinOf(object)?.is === "outdated") return Object.fromEntries(PIN_ANNOTATIONS.map((key) => [key, null]));
  const known = ownState(snapshot) && !desired?.problem;
  return known && (!applyCause(snapshot) || isDestructive(waitingPlan(snapshot) ?? {}))
    ? { [ANNOTATION.forceAdmit]: null }
    : {};
}

/** The merge patch that brings the object's own marks and written-back fields up to date, if any is due. */
export function objectPatch(snapshot: Snapshot, decision: Wait | Start): ObjectPatch | undefined {
  const { role, object, family, record, run } = snapshot;
  const { finalizers = [], deletionTimestamp, annotations, labels } = object.metadata;
  const finalizer = finalizerOf(role.kind);
  const reading = readOutputs(snapshot);
  const writeBack = deletionTimestamp ? undefined : reading?.writeBack;
  const owned = !ownerProblem(role, object, family);
  // During a move the record that a request refers to may not have arrived yet.
  const spent = decision.reason === "Paused" ? {} : spentRequests(snapshot, decision);
  const metadata = {
    finalizers: deletionTimestamp || finalizers.includes(finalizer) ? undefined : [...finalizers, finalizer],
    labels: changed(labels, { [LABEL.clusterName]: owned ? labelValue(family.clusterName ?? "") : undefined }),
    annotations: changed(annotations, {
      // What there is to remember is in the retained record, which is not ours yet.
      ...(!retainedByAnother(snapshot) && role.remember?.(snapshot, reading).annotations),
      ...writeBack?.annotations,
      ...spent,
      [ANNOTATION.lineage]: record.lineage,
      [ANNOTATION.blockMove]: run ? "true" : null,
    }),
  };
  if (!writeBack && Object.values(metadata).every((part) => part === undefined)) return undefined;
  const request = requestedRun(snapshot);
  const unknown = request !== undefined && spent[ANNOTATION.run] === null && !RUN_REQUESTS.includes(request);
  const ignored = `Removed ${ANNOTATION.run}=${clip(printable(request ?? ""), 64)}: it takes drift, refresh, remediate or retry.`;
  return {
    metadata,
    spec: writeBack?.spec,
    notices: [
      ...(writeBack?.notice ? [writeBack.notice] : []),
      ...(unknown ? [notice("RunRequestIgnored", ignored)] : []),
    ],
  };
}
