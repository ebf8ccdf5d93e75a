import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import type { TargetObject } from "../refs.ts";

export function pauseWarning(ctl: Ctl, { object, name, ref }: TargetObject): string[] {
  if (conditionOf(object.status, "Paused")?.status !== "True") return [];
  const resume = ctl
    .suggest(ref.namespace)
    .ctl("resume", hasAnnotation(object, ANNOTATION.paused) ? name : (ref.cluster ?? name));
  return [`${name} is paused, so nothing runs until you run: ${resume}`];
}

/** What would keep an apply from starting. */
export function blockerWarnings(ctl: Ctl, target: TargetObject): string[] {
  const { object, name, ref } = target;
  const held = `${name} is held, so nothing is applied until you run: ${ctl.suggest(ref.namespace).ctl("run", name, "retry")}`;
  return [...pauseWarning(ctl, target), ...(hasAnnotation(object, ANNOTATION.hold) ? [held] : [])];
}
