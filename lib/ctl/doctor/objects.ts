import { LABEL } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { fieldOwners } from "../../kube/managed-fields.ts";
import { managesObject } from "../../observe/manager-info.ts";
import { counted, span } from "../../term/layout.ts";
import { isObserved } from "../../workspace/status/conditions.ts";
import type { DoctorContext } from "./context.ts";
import { checkPodsStep } from "./manager.ts";
import { type CheckResult, failResult, orOk, warnResult } from "./result.ts";

/** Enough for a restart, or for a standby to take over. */
const GRACE = 60_000;

function specChangedAt({ metadata }: TerraformObject): number {
  const times = [metadata.creationTimestamp, ...fieldOwners(metadata, ["spec"]).map(({ time }) => time)];
  return Math.max(...times.map((time) => Date.parse(time ?? "") || 0));
}

/** Whether a manager has seen each object's current spec, and would see its next. */
export async function checkObjects(context: DoctorContext): Promise<CheckResult[]> {
  const targets = await context.targets();
  const managers = await context.visibleManagers();

  const unserved = targets.filter(
    (target) => managers.length > 0 && !managers.some((manager) => managesObject(manager, target.object.metadata)),
  );
  const behind = targets.filter((target) => !unserved.includes(target) && !isObserved(target.object));
  const findings: CheckResult[] = [];
  if (unserved.length > 0) {
    const does = `Fix the label ${LABEL.watchFilter}, or a manager's --namespace or --watch-filter`;
    findings.push(failResult(`No manager serves ${context.namesOf(unserved)}.`, { does }));
  }
  if (behind.length > 0) {
    const longest = context.ctl.now() - Math.min(...behind.map(({ object }) => specChangedAt(object)));
    const message = `No manager has seen the current spec of ${context.namesOf(behind)} for ${span(longest)}.`;
    findings.push(
      longest > GRACE
        ? failResult(message, checkPodsStep(context.ctl, managers[0]?.home))
        : warnResult(message, { does: "Check again in a minute" }),
    );
  }
  const seen = `A manager has seen the current spec of ${counted(targets.length, "object")}.`;
  return orOk(findings, targets.length > 0 ? seen : "There is no cluster, machine or pool.");
}
