import type { Style } from "../../term/layout.ts";
import { counted, hanging, paint, paragraphs } from "../../term/layout.ts";
import { describeCounts } from "../../workspace/plan/counts.ts";
import type { PlanGroup } from "../plan-groups.ts";
import { verdictLines } from "./verdicts.ts";

interface PlanGroupsReport {
  /** Not set with `-A`. */
  namespace?: string;
  groups: PlanGroup[];
}

const NOT_COMPARED =
  "The plans of a group have the same image digest, resources, actions and changed top-level attributes. Their values are not compared, and may differ.";

function groupLines(group: PlanGroup, position: string, qualified: boolean, style: Style): string[] {
  const { kind, objects, resources, truncated, imageDigest, changesHash, outputChanges, destructive } = group;
  const counts = [
    ...describeCounts(group),
    ...(outputChanges ? [`${counted(outputChanges, "output")} to change`] : []),
  ];
  const head = `Group ${position}: ${counted(objects.length, kind)}, ${objects.length > 1 ? "each " : ""}with ${counts.join(", ")}`;
  const names = objects.map(
    ({ namespace, object, approved, hash }) =>
      `${qualified ? `${namespace}/` : ""}${object}${approved ? " (approved)" : ""}${style.wide ? ` ${hash}` : ""}`,
  );
  return [
    ...hanging(style, "", paint(style, destructive ? "bad" : "strong", head)),
    ...[...resources, ...(truncated ? ["... and more"] : [])].map((resource) => `    ${resource}`),
    ...verdictLines(style, group.verdicts, "  "),
    `  Image:   ${imageDigest ?? "unknown, so this plan is not grouped"}`,
    `  Changes: ${changesHash?.slice(0, 12) ?? "planned by an earlier release, so this plan is not grouped"}`,
    ...(style.wide
      ? ["  Objects:", ...names.map((name) => `    ${name}`)]
      : hanging(style, "  Objects: ", names.join(", "))),
  ];
}

export function planGroupsView({ namespace, groups }: PlanGroupsReport, style: Style): string[] {
  if (groups.length === 0) return ["No plan waits for approval."];
  const plans = groups.flatMap(({ objects }) => objects).length;
  const total = `${counted(plans, "plan")} in ${counted(groups.length, "group")}.`;
  return paragraphs(
    ...groups.map((group, index) => groupLines(group, `${index + 1} of ${groups.length}`, !namespace, style)),
    hanging(style, "", plans > groups.length ? `${total} ${NOT_COMPARED}` : total),
  );
}
