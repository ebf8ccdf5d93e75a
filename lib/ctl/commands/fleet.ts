import type { KubeObject } from "../../kube/resource.ts";
import { parseImage } from "../../workspace/inputs/image.ts";
import { isObserved } from "../../workspace/status/conditions.ts";
import { causeOf } from "../cause.ts";
import { type Ctl, listedNamespace } from "../context.ts";
import { NotApplicable } from "../errors.ts";
import type { FleetMutation } from "../mutation/fleet.ts";
import { planEach } from "../mutation/fleet.ts";
import type { Goal } from "../mutation/goal.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { groupPlans } from "../plan-groups.ts";
import { show } from "../print.ts";
import type { TargetObject } from "../refs.ts";
import type { SelectionFlags } from "../selection.ts";
import { clusterNameOf, selectAddons, selectTargets } from "../selection.ts";
import { planGroupsView } from "../views/plan-groups.ts";
import { approvalOf } from "./plan.ts";

/**
 * Which of the selected objects a command is for. `wholeClusters` skips control planes, machines and pools, and
 * `clusters` skips them only if their cluster is selected too. `sameRepository` takes all, if they use one repository.
 */
export type FleetScope = "objects" | "mutable" | "clusters" | "wholeClusters" | "sameRepository" | "addons";

/** Why a command is not for one of the selected objects, if it is not. */
function exclusionIn(scope: FleetScope, targets: TargetObject[]): (target: TargetObject) => string | false {
  const clusterKey = (target: TargetObject): string => `${target.ref.namespace}/${clusterNameOf(target)}`;
  const wholes = Map.groupBy(
    targets.filter((target) => !target.adapter.member && clusterNameOf(target)),
    clusterKey,
  );
  return (target) => {
    if (scope === "mutable") return !target.adapter.mutable && `a ${target.adapter.role} is applied only once`;
    const [whole = target] = wholes.get(clusterKey(target)) ?? [];
    if (scope === "wholeClusters" && target.adapter.member) return "the command is for whole clusters";
    return (scope === "clusters" || scope === "wholeClusters") && whole !== target && "the command acts on its cluster";
  };
}

/** Calls `plan` for each selected object that is in the scope. */
export async function planForSelection(
  ctl: Ctl,
  flags: SelectionFlags,
  scope: FleetScope,
  plan: (ctl: Ctl, name: string) => Promise<Mutation>,
): Promise<FleetMutation> {
  if (scope === "addons")
    return { items: await planEach(ctl, await selectAddons(ctl, flags), (own, { name }) => plan(own, name)) };
  const targets = await selectTargets(ctl, flags);
  const repositories = new Set(targets.map(({ object }) => parseImage(object.spec.source.image).repository));
  if (scope === "sameRepository" && repositories.size > 1)
    throw new Error(
      `a digest belongs to one repository, and the selected objects use ${[...repositories].join(", ")}; narrow the selection with -l or --kind`,
    );
  const exclusionOf = exclusionIn(scope, targets);
  const items = await planEach(ctl, targets, async (own, target) => {
    const why = exclusionOf(target);
    if (why) throw new NotApplicable(why);
    return plan(own, target.name);
  });
  return { items };
}

export async function showPlanGroups(ctl: Ctl, flags: SelectionFlags): Promise<undefined> {
  const groups = groupPlans((await selectTargets(ctl, flags)).filter(({ object }) => isObserved(object)));
  show(ctl, { namespace: listedNamespace(ctl), groups }, planGroupsView);
}

/** An apply that leaves its object unhealthy must stop a rollout, as one that fails does. */
function needingHealth(target: TargetObject, goal: Goal<KubeObject>): Goal {
  return {
    target,
    check(object) {
      const result = goal.check(object);
      const cause = causeOf(target.adapter, object);
      const broken =
        cause?.waitsFor === "person" && ["OutputsValid", "InfrastructureHealthy"].includes(cause.condition ?? "");
      return result?.ok && broken ? { ok: false, message: `It was applied, and needs you: ${cause.message}` } : result;
    },
  };
}

/** The groups and the approvals come from one read of each object, so the hashes that are approved are those shown. */
export async function planApproveSelection(ctl: Ctl, flags: SelectionFlags): Promise<FleetMutation> {
  const targets = await selectTargets(ctl, flags);
  const items = await planEach(ctl, targets, async (own, target) => {
    const plan = target.object.status?.plan;
    if (!plan) throw new NotApplicable("no plan waits for approval");
    if (!isObserved(target.object)) throw new NotApplicable("the manager has not planned its current spec yet");
    const mutation = await approvalOf(own, target, { ...plan, hash: plan.planHash });
    return { ...mutation, goals: mutation.goals.map((goal) => needingHealth(target, goal)) };
  });
  return { items, groups: groupPlans(targets.filter(({ object }) => isObserved(object))) };
}
