import { APPROVALS } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import { decodeAdvanceApproval } from "../workspace/decide/advance-approval.ts";
import type { PlanCounts } from "../workspace/plan/counts.ts";
import { isDestructive } from "../workspace/plan/counts.ts";
import { conditionOf } from "../workspace/status/conditions.ts";
import type { TargetObject } from "./refs.ts";
import type { StatusPlan } from "./views/plan.ts";

interface GroupMember {
  namespace?: string;
  object: string;
  hash: string;
  /** The approval is set, so the plan is being applied or is about to be. */
  approved: boolean;
}

/** Waiting plans of one kind and one image digest, that make like changes. */
export interface PlanGroup
  extends PlanCounts,
    Pick<StatusPlan, "imageDigest" | "changesHash" | "outputChanges" | "verdicts"> {
  kind: string;
  destructive: boolean;
  resources: string[];
  truncated: boolean;
  objects: GroupMember[];
}

export function isApplyingApproved({ status }: TerraformObject): boolean {
  return conditionOf(status, "ApplyJobSucceeded")?.reason === "ApplyRunning";
}

/** A preview's approval can expire, so it counts only once its apply has started. */
export function hasApproval(object: TerraformObject, hash: string): boolean {
  const ahead = isApplyingApproved(object) && decodeAdvanceApproval(object)?.hash === hash;
  return ahead || APPROVALS.some((key) => object.metadata.annotations?.[key] === hash);
}

/** A plan whose digest or changes are not known cannot be shown to be like any other. */
function groupKey({ adapter, object }: TargetObject, plan: StatusPlan): string {
  const { imageDigest, changesHash, add, change, destroy, forget, recreate, unrecognized } = plan;
  const alone = imageDigest && changesHash ? [] : [object.metadata.namespace, object.metadata.name];
  const counts = [add, change, destroy, forget, recreate, unrecognized];
  return JSON.stringify([adapter.kind, imageDigest, changesHash, counts, plan.verdicts, alone]);
}

/** Destructive groups come first, and smaller ones before larger, so that the odd plan is at the top. */
export function groupPlans(targets: TargetObject[]): PlanGroup[] {
  const waiting = targets.flatMap((target) => {
    const plan = target.object.status?.plan;
    return plan ? { target, plan } : [];
  });
  const groups = [...Map.groupBy(waiting, ({ target, plan }) => groupKey(target, plan)).values()].map((members) => {
    const { target, plan } = members[0] as (typeof members)[number];
    const { imageDigest, changesHash, forget, recreate, unrecognized, outputChanges } = plan;
    const { add = 0, change = 0, destroy = 0, resources = [], truncated = false } = plan;
    return {
      kind: target.adapter.kind,
      imageDigest,
      changesHash,
      verdicts: plan.verdicts,
      destructive: isDestructive(plan),
      ...{ add, change, destroy, forget, recreate, unrecognized, outputChanges, resources, truncated },
      objects: members.map((member) => ({
        namespace: member.target.ref.namespace,
        object: member.target.name,
        hash: member.plan.planHash,
        approved: hasApproval(member.target.object, member.plan.planHash),
      })),
    };
  });
  return groups.sort((a, b) => Number(b.destructive) - Number(a.destructive) || a.objects.length - b.objects.length);
}
