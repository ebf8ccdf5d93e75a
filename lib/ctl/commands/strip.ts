import { counted } from "../../term/layout.ts";
import { describeHolders, pinOf } from "../../workspace/inputs/pin.ts";
import type { Ctl } from "../context.ts";
import { causeIn } from "../errors.ts";
import { pinnedAs } from "../mutation/goal.ts";
import { patchPlan } from "../mutation/patch-plan.ts";
import { UNPINNED, unpinWarning } from "../mutation/pins.ts";
import { inTurn, nothingToDo, type Plan } from "../mutation/plan.ts";
import { findCluster, objectsOfCluster } from "../refs.ts";
import { suspend } from "./pause.ts";

export async function strip(
  ctl: Ctl,
  text: string,
  options: { "include-held": boolean; suspend: boolean },
): Promise<Plan> {
  const cluster = await findCluster(ctl, text);
  const family = await objectsOfCluster(ctl, ctl.namespace, cluster.object.metadata.name);
  const paused = options.suspend || cluster.object.spec?.paused;
  const skipped: string[] = [];
  const parts = family.flatMap((target) => {
    const pin = pinOf(target.object);
    if (pin?.is === "held" && !options["include-held"]) {
      skipped.push(
        `${target.name} is held by ${describeHolders(pin.holders)} and keeps its pin; --include-held strips it too.`,
      );
      return [];
    }
    const wording = { reason: "PinStripped", summary: "", already: "" } as const;
    const effect = { warnings: paused ? [] : unpinWarning(target), goals: [pinnedAs(target, "Floating")] };
    return pin ? [{ name: target.name, ...patchPlan(target, UNPINNED, { ...wording, ...effect }) }] : [];
  });
  const stripping: Plan = {
    reason: "PinStripped",
    summary: `Remove ${counted(parts.length, "pin")} from ${cluster.name}.`,
    details: [],
    changes: parts.flatMap(({ changes }) => changes),
    warnings: [...skipped, ...parts.flatMap(({ warnings }) => warnings)],
    goals: parts.flatMap(({ goals }) => goals),
    async apply(journal) {
      const refused: string[] = [];
      for (const part of parts)
        await part.apply(journal).catch((error) => refused.push(`${part.name}: ${causeIn(error)}`));
      if (refused.length > 0)
        throw new Error(`${refused.length} of ${parts.length} kept their pin. ${refused.join("; ")}`);
    },
  };
  const plan =
    parts.length > 0
      ? stripping
      : nothingToDo("PinStripped", `${cluster.name} has no pin to strip`, { warnings: skipped });
  return options.suspend ? { ...inTurn(await suspend(ctl, text), plan), reason: "PinStripped" } : plan;
}
