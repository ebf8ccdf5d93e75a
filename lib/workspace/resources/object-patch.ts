import { approverOf } from "../../api/approver.ts";
import { ANNOTATION, APPROVALS, finalizerOf } from "../../api/keys.ts";
import { type EventSpec, newEvent } from "../../catalog/events.ts";
import { printable, truncate } from "../../encoding/text.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { advanceApproval } from "../decide/advance-approval.ts";
import { applyReason, currentPlan, deniedPlan, outranksForce, waitingPlan, wantsRemediation } from "../decide/apply.ts";
import type { Start, Wait } from "../decide/decision.ts";
import { requestedRun } from "../decide/requests.ts";
import { restoreResult } from "../decide/restore.ts";
import { ownState, retainedByAnother } from "../decide/state.ts";
import { PIN_ANNOTATIONS, pinOf } from "../inputs/pin.ts";
import { kindStatusOf, readOutputs } from "../outputs/read.ts";
import { approvalHash } from "../plan/counts.ts";
import { deniesPlan } from "../policy/verdicts.ts";
import type { Snapshot } from "../snapshot.ts";

export interface ObjectPatch {
  metadata: object;
  spec?: object;
  events: EventSpec[];
}

type MetadataPatch = Record<string, string | null | undefined>;

const RUN_REQUESTS = ["drift", "refresh", "remediate", "retry"];

function changed(current: Record<string, string> | undefined, wanted: MetadataPatch): object | undefined {
  const entries = Object.entries(wanted).filter(
    ([key, value]) => value !== undefined && value !== (current?.[key] ?? null),
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The user's annotations that have been answered, or can never be. An approval is good only for the waiting plan. */
function obsoleteRequests(snapshot: Snapshot, decision: Wait | Start): MetadataPatch {
  const { annotations } = snapshot.object.metadata;
  const request = requestedRun(snapshot);
  const idle = decision.reason === "UpToDate";
  const plan = currentPlan(snapshot);
  const planned = plan && !deniesPlan(plan.verdicts) && approvalHash(plan.hash, plan.digest);
  const pointless = (request === "retry" && idle) || (request === "remediate" && !wantsRemediation(snapshot));
  const approval = (key: string): MetadataPatch => ({
    [key]: annotations?.[key] === planned ? undefined : null,
  });
  return {
    ...approval(ANNOTATION.approvePlan),
    ...approval(ANNOTATION.approveDestructivePlan),
    [ANNOTATION.approvePreview]: advanceApproval(snapshot) ? undefined : null,
    ...obsoletePin(snapshot),
    [ANNOTATION.restoreState]: restoreResult(snapshot)?.ok ? null : undefined,
    [ANNOTATION.run]: !RUN_REQUESTS.includes(request ?? "") || pointless ? null : undefined,
  };
}

/** The approver's name goes with the approval that it belongs to. */
function namesApprover(metadata: ObjectMeta, obsolete: MetadataPatch): boolean {
  return APPROVALS.some((key) => {
    const hash = metadata.annotations?.[key];
    return hash !== undefined && obsolete[key] !== null && approverOf(metadata, { key, hash }) !== undefined;
  });
}

/** A temporary pin ends with its image. A force with no apply to let through must not stay for a later change. */
function obsoletePin(snapshot: Snapshot): MetadataPatch {
  const { object, desired } = snapshot;
  if (pinOf(object)?.is === "outdated") return Object.fromEntries(PIN_ANNOTATIONS.map((key) => [key, null]));
  const known = ownState(snapshot) && !desired?.problem;
  return known && (!applyReason(snapshot) || outranksForce(waitingPlan(snapshot)) || deniedPlan(snapshot))
    ? { [ANNOTATION.forceAdmit]: null }
    : {};
}

/** The merge patch that brings the object's own metadata and written-back fields up to date, if any is due. */
export function objectPatch(snapshot: Snapshot, decision: Wait | Start): ObjectPatch | undefined {
  const { ref, object, record, run } = snapshot;
  const { finalizers = [], deletionTimestamp, annotations, labels } = object.metadata;
  const finalizer = finalizerOf(ref.kind);
  const outputs = readOutputs(snapshot);
  const writeBack = deletionTimestamp ? undefined : outputs?.writeBack;
  // During a move the record that a request refers to may not have arrived yet.
  const obsolete = decision.reason === "Paused" ? {} : obsoleteRequests(snapshot, decision);
  const metadata = {
    finalizers: deletionTimestamp || finalizers.includes(finalizer) ? undefined : [...finalizers, finalizer],
    labels: changed(labels, snapshot.labels),
    annotations: changed(annotations, {
      // What there is to remember is in the retained record, which is not ours yet.
      ...(!retainedByAnother(snapshot) && kindStatusOf(snapshot).annotations),
      ...writeBack?.annotations,
      ...obsolete,
      [ANNOTATION.approvedBy]: namesApprover(object.metadata, obsolete) ? undefined : null,
      [ANNOTATION.lineage]: record.lineage,
      [ANNOTATION.storeOwner]: snapshot.store?.claim,
      [ANNOTATION.blockMove]: run ? "true" : null,
    }),
  };
  if (!writeBack && Object.values(metadata).every((part) => part === undefined)) return undefined;
  const request = requestedRun(snapshot);
  const unknown = request !== undefined && obsolete[ANNOTATION.run] === null && !RUN_REQUESTS.includes(request);
  const ignored = `Removed ${ANNOTATION.run}=${truncate(printable(request ?? ""), 64)}: it takes drift, refresh, remediate or retry.`;
  return {
    metadata,
    spec: writeBack?.spec,
    events: [
      ...(writeBack?.event ? [writeBack.event] : []),
      ...(unknown ? [newEvent("RunRequestIgnored", ignored)] : []),
    ],
  };
}
