import { approvedByValue } from "../../api/approver.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { previews } from "../../api/schemas/preview.ts";
import { formatDuration, timestamp } from "../../encoding/text.ts";
import { UsageError } from "../../term/usage-error.ts";
import {
  decodeAdvanceApproval,
  encodeAdvanceApproval,
  MAX_ADVANCE_APPROVAL,
} from "../../workspace/decide/advance-approval.ts";
import { isDestructive } from "../../workspace/plan/counts.ts";
import { describeVerdict } from "../../workspace/policy/verdicts.ts";
import type { Ctl } from "../context.ts";
import { shownPreviewPlan } from "../diff/previews.ts";
import { callerName } from "../mutation/audit.ts";
import { patchMutation } from "../mutation/edit.ts";
import { annotationConsumed } from "../mutation/goal.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { getTarget } from "../refs.ts";
import { planBody, planCounts } from "../views/plan.ts";
import { planApprove } from "./plan.ts";

/**
 * Approves the plan of a preview for when the object has it. The plan is shown from the preview's status, which only
 * the manager writes, since whoever posted the hash could have posted it beside another plan's text.
 */
export async function planApprovePreview(ctl: Ctl, text: string, hash: string, validFor: number): Promise<Mutation> {
  if (validFor > MAX_ADVANCE_APPROVAL)
    throw new UsageError(`--valid-for may be at most ${formatDuration(MAX_ADVANCE_APPROVAL)}`);
  const target = await getTarget(ctl, text);
  const { name, object, ref } = target;
  if (object.status?.plan?.planHash === hash) return planApprove(ctl, text, hash);
  const { items } = await ctl.kube.list(previews, { namespace: ref.namespace, pageSize: 25 });
  const { status } =
    items.find(
      ({ spec, status }) =>
        spec.target.kind === ref.kind &&
        spec.target.name === ref.name &&
        status?.approvable &&
        status.plan?.planHash === hash,
    ) ?? {};
  const plan = status && shownPreviewPlan(status);
  if (!plan || !status.inputsHash)
    throw new Error(`no preview of ${name} has that plan to approve; it may have expired, so run captf ctl diff again`);
  const expires = ctl.now() + validFor;
  const earlier = decodeAdvanceApproval(object);
  const key = ANNOTATION.approvePreview;
  const value = encodeAdvanceApproval({ hash, inputsHash: status.inputsHash, expires });
  const user = await callerName(ctl.kube);
  const approvedBy = user ? approvedByValue(user, object.metadata, { key, hash: value }) : null;
  return patchMutation(
    target,
    { annotations: { [key]: value, [ANNOTATION.approvedBy]: approvedBy } },
    {
      reason: "Approved",
      summary: `Approve this plan of ${name} if it arrives before ${timestamp(expires)}: ${planCounts(plan)}.`,
      already: `that plan of ${name} is approved already`,
      details: planBody(plan),
      warnings: [
        ...(plan.verdicts ?? []).map(describeVerdict),
        isDestructive(plan) && "This plan is destructive, and will be applied with no further question.",
        earlier && earlier.hash !== hash && `This replaces the approval of the preview ${earlier.hash}.`,
      ],
      goals: [annotationConsumed(target, key)],
    },
  );
}
