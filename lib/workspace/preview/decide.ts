import { isExclusive } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformSpec } from "../../api/kinds.ts";
import type { PreviewStatus } from "../../api/schemas/preview.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { applyReason, waitingPlan } from "../decide/apply.ts";
import { isWindowed, tooManyRulesWait, windowWait } from "../decide/policy.ts";
import { accessProblem } from "../decide/preconditions.ts";
import { isHeld } from "../decide/requests.ts";
import { stateCondition } from "../decide/state.ts";
import { parseImage } from "../inputs/image.ts";
import type { RenderedInputs } from "../inputs/render.ts";
import { MAX_INPUT_BYTES } from "../inputs/render.ts";
import { deniesPlan, requiresApproval } from "../policy/verdicts.ts";
import type { RecordedPlan } from "../record/format.ts";
import type { PlanSummary } from "../run/result.ts";
import type { Snapshot } from "../snapshot.ts";
import { planStatus } from "../status/index.ts";
import { reportsOtherOwner } from "../store/verdict.ts";

/** Fields of a spec that give a Job nothing but values for its module. Any other may widen what the module can reach. */
const FREE_FIELDS = [
  "variables",
  "version",
  "controlPlaneEndpoint",
  "providerID",
  "providerIDList",
  "applyPolicy",
  "drift",
  "defaults",
  "maxActiveJobs",
  "deletionPolicy",
  "adoptRetainedState",
  "membershipRefreshIntervalSeconds",
];

/** The fields whose change takes the right to update the object. */
function restrictedChanges(current: TerraformSpec, proposed: TerraformSpec): string[] {
  const [before, after] = [current, proposed].map(
    ({ source, ...rest }): Record<string, unknown> => ({
      ...rest,
      "source.image's repository": parseImage(source.image).repository,
      "source.imagePullPolicy": source.imagePullPolicy,
    }),
  );
  return Object.keys({ ...before, ...after })
    .filter((field) => !FREE_FIELDS.includes(field) && !jsonEqual(before?.[field], after?.[field]))
    .map((field) => `spec.${field}`);
}

/** An object as it is, and as it would be with the proposed change. */
export interface PreviewFacts {
  current: Snapshot;
  proposed: Snapshot;
}

type PreviewDecision =
  | { do: "report"; status: PreviewStatus }
  | { do: "plan"; inputs: RenderedInputs; notes: string[]; approvable: boolean };

const report = (phase: PreviewStatus["phase"], message: string): PreviewDecision => ({
  do: "report",
  status: { phase, message },
});

const isDrivenOnly = ({ driven, desired }: Snapshot): boolean =>
  Boolean(driven?.steps.length) && driven?.finalHash === desired?.rendered?.hash;

/** Why the real plan will have another hash, if it will. */
function hashCaveat(snapshot: Snapshot, inputs: RenderedInputs): string | undefined {
  const { run, lock, record, driven } = snapshot;
  if (run && isExclusive(run.run.op))
    return `The ${run.run.op} Job ${run.run.job} has not ended, so this is planned on a state that is changing. Preview again after it.`;
  if (lock.is === "foreign") return "Someone holds the state's lock, so the state may be changing.";
  if (isDrivenOnly(snapshot))
    return "Cluster API drives this change, so it is applied at once and leaves drift alone, unless it would lose more than it asks for.";
  if (driven?.steps.length)
    return "What Cluster API drives is applied first and at once. The rest is then a plan of its own.";
  if (!record.planKey) return "The object has had no Job yet, so its first plan will have another hash.";
  return record.inputs?.baseHash === inputs.baseHash
    ? "These inputs are the recorded ones already, so their plan can be approved only once it waits."
    : undefined;
}

function unchanged({ current, proposed }: PreviewFacts, inputs: RenderedInputs): boolean {
  const reason = applyReason(proposed);
  return inputs.baseHash === current.desired?.rendered?.baseHash || !reason || reason === "DriftRemediation";
}

/** Whether a preview needs a Job, and may have one. */
export function decidePreview(facts: PreviewFacts, unrestricted: boolean): PreviewDecision {
  const { current, proposed } = facts;
  const { object, desired, paused, run } = proposed;
  if (hasAnnotation(object, ANNOTATION.managedBy)) return report("Unchanged", "Something else manages this object.");
  if (object.metadata.deletionTimestamp) return report("Failed", "The object is being deleted.");
  if (reportsOtherOwner(current.object)) return report("Failed", "Another management cluster runs this object.");
  const restricted = unrestricted ? [] : restrictedChanges(current.object.spec, object.spec);
  const refusal = report("Refused", `A preview that changes ${restricted.join(", ")} needs spec.unrestricted.`);
  // Whether the inputs change, or why there are none, would tell something about the new sources.
  if (restricted.includes("spec.variablesFrom")) return refusal;
  if (!desired?.rendered) return report("Failed", desired?.problem.message ?? "The object has no inputs.");
  const inputs = desired.rendered;
  if (unchanged(facts, inputs)) return report("Unchanged", "The change starts no apply.");
  if (restricted.length > 0) return refusal;
  const state = stateCondition({ ...proposed, lock: { is: "free" } });
  // A state that a Job is writing may look broken for a moment.
  if (state?.status === "False") return report(run ? "Pending" : "Failed", state.message);
  const denied = accessProblem(proposed) ?? tooManyRulesWait(proposed);
  if (denied) return report("Failed", denied.message);
  if (inputs.bytes > MAX_INPUT_BYTES)
    return report("Failed", `The inputs take ${inputs.bytes} bytes, and the limit is ${MAX_INPUT_BYTES}.`);
  const caveat = hashCaveat(proposed, inputs);
  const [step] = (isDrivenOnly(proposed) && proposed.driven?.steps) || [];
  const notes = [
    caveat,
    paused && "The object is paused, so nothing is applied until it is resumed.",
    isHeld(proposed, "apply") &&
      `The object has the annotation ${ANNOTATION.hold}, so nothing is applied until that is removed.`,
    isWindowed(proposed, { op: "apply", driven: step?.kind, rollout: step?.rollout }) && windowWait(proposed)?.message,
    current.record.plan && "Another plan of the object waits for approval. This one would replace it.",
  ].filter((note) => typeof note === "string");
  return { do: "plan", inputs, notes, approvable: !caveat };
}

/** What the status says of the plan that the Job has made. */
export function plannedStatus(
  proposed: Snapshot,
  { job = "", inputsHash = "", approvable }: PreviewStatus,
  planned: PlanSummary & Pick<RecordedPlan, "digest" | "verdicts">,
): Pick<PreviewStatus, "plan" | "needsApproval" | "approvable"> {
  const plan = { ...planned, inputsHash, job, createdAt: proposed.now };
  const waiting = waitingPlan({ ...proposed, desired: undefined, record: { ...proposed.record, plan } });
  return {
    plan: planStatus(plan),
    needsApproval: waiting !== undefined && (!isDrivenOnly(proposed) || requiresApproval(plan.verdicts)),
    approvable: approvable && !deniesPlan(plan.verdicts),
  };
}
