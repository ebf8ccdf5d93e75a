import { LABEL } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { ignoring } from "../../kube/errors.ts";
import { fieldOwners } from "../../kube/managed-fields.ts";
import { managesObject } from "../../observe/manager-info.ts";
import { counted, span } from "../../term/layout.ts";
import { isObserved } from "../cause.ts";
import type { Target } from "../refs.ts";
import { type Finding, orOk, problem, some } from "./finding.ts";
import { lookAtPods } from "./manager.ts";
import type { Survey } from "./survey.ts";

/** Enough for a restart, or for a standby to take over. */
const GRACE = 60_000;

function specChangedAt({ metadata }: TerraformObject): number {
  const times = [metadata.creationTimestamp, ...fieldOwners(metadata, ["spec"]).map(({ time }) => time)];
  return Math.max(...times.map((time) => Date.parse(time ?? "") || 0));
}

/** Whether a manager has seen each object's current spec, and would see its next. */
export async function checkObjects(survey: Survey): Promise<Finding[]> {
  const targets = await survey.targets();
  const cards = (await survey.cards().catch(ignoring(403))) ?? [];
  const names = (chosen: Target[]): string => some(chosen.map((target) => survey.nameOf(target)));
  const unserved = targets.filter(
    (target) => cards.length > 0 && !cards.some((card) => managesObject(card, target.object.metadata)),
  );
  const behind = targets.filter((target) => !unserved.includes(target) && !isObserved(target.object));
  const findings: Finding[] = [];
  if (unserved.length > 0) {
    const does = `Mend the label ${LABEL.watchFilter}, or a manager's --namespace or --watch-filter`;
    findings.push(problem("fail", `No manager serves ${names(unserved)}.`, { does }));
  }
  if (behind.length > 0) {
    const longest = survey.ctl.now() - Math.min(...behind.map(({ object }) => specChangedAt(object)));
    const message = `No manager has seen the current spec of ${names(behind)} for ${span(longest)}.`;
    findings.push(
      longest > GRACE
        ? problem("fail", message, lookAtPods(survey.ctl, cards[0]?.home))
        : problem("warn", message, { does: "Check again in a minute" }),
    );
  }
  const seen = `A manager has seen the current spec of ${counted(targets.length, "object")}.`;
  return orOk(findings, targets.length > 0 ? seen : "There is no cluster, machine or pool.");
}
