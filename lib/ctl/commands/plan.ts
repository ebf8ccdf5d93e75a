import { readPlanText } from "../../state/plan-text.ts";
import type { Ctl } from "../context.ts";
import { unlessForbidden } from "../errors.ts";
import { show } from "../print.ts";
import { getTarget, type TargetObject } from "../refs.ts";
import { destructiveFirst, planView, type ShownPlan } from "../views/plan.ts";

export async function readWaitingPlan(
  ctl: Ctl,
  { object, ref }: TargetObject,
  unseen: string[],
): Promise<ShownPlan | undefined> {
  if (!object.status?.plan) return undefined;
  const {
    planHash: hash,
    imageDigest,
    inputsHash: _inputs,
    job: _job,
    outputChanges: _outputs,
    ...fields
  } = object.status.plan;
  const text = await readPlanText(ctl.kube, ref, hash, imageDigest).catch(unlessForbidden(unseen, "the plan's text"));
  if (text === undefined && unseen.length === 0)
    unseen.push("the plan's text: its Secret is gone. A retry plans again.");
  const defaults = { add: 0, change: 0, destroy: 0, resources: [], truncated: false };
  return { hash, ...defaults, ...fields, text: text === undefined ? undefined : destructiveFirst(text) };
}

export async function showPlan(ctl: Ctl, text: string): Promise<undefined> {
  const target = await getTarget(ctl, text);
  const unseen: string[] = [];
  const plan = await readWaitingPlan(ctl, target, unseen);
  const approve = plan && ctl.suggest(ctl.namespace).ctl("approve", target.name);
  show(ctl, { object: target.name, plan, approve, unseen }, planView);
}
