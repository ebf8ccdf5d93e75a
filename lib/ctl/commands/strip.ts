import { counted } from "../../term/layout.ts";
import { describeHolders, pinOf } from "../../workspace/inputs/pin.ts";
import type { Ctl } from "../context.ts";
import { apiMessageOf } from "../errors.ts";
import { patchMutation } from "../mutation/edit.ts";
import { pinGoal } from "../mutation/goal.ts";
import { combineMutations, type Mutation, nothingToDo } from "../mutation/mutation.ts";
import { REMOVE_PIN, unpinWarning } from "../mutation/pins.ts";
import { findCluster, objectsOfCluster } from "../refs.ts";
import { planSuspend } from "./pause.ts";

export async function planStrip(
  ctl: Ctl,
  text: string,
  options: { "include-held": boolean; suspend: boolean },
): Promise<Mutation> {
  const cluster = await findCluster(ctl, text);
  const related = await objectsOfCluster(ctl, ctl.namespace, cluster.object.metadata.name);
  const paused = options.suspend || cluster.object.spec?.paused;
  const skipped: string[] = [];
  const parts = related.flatMap((target) => {
    const pin = pinOf(target.object);
    if (pin?.is === "held" && !options["include-held"]) {
      skipped.push(
        `${target.name} is held by ${describeHolders(pin.holders)} and keeps its pin; --include-held strips it too.`,
      );
      return [];
    }
    const wording = { reason: "PinStripped", summary: "", already: "" } as const;
    const effect = { warnings: paused ? [] : unpinWarning(target), goals: [pinGoal(target, "Floating")] };
    return pin ? [{ name: target.name, ...patchMutation(target, REMOVE_PIN, { ...wording, ...effect }) }] : [];
  });
  const stripping: Mutation = {
    reason: "PinStripped",
    summary: `Remove ${counted(parts.length, "pin")} from ${cluster.name}.`,
    changes: parts.flatMap(({ changes }) => changes),
    warnings: [...skipped, ...parts.flatMap(({ warnings }) => warnings)],
    goals: parts.flatMap(({ goals }) => goals),
    async apply(writer) {
      const refused: string[] = [];
      for (const part of parts)
        await part.apply(writer).catch((error) => refused.push(`${part.name}: ${apiMessageOf(error)}`));
      if (refused.length > 0)
        throw new Error(`${refused.length} of ${parts.length} kept their pin. ${refused.join("; ")}`);
    },
  };
  const mutation =
    parts.length > 0
      ? stripping
      : nothingToDo("PinStripped", `${cluster.name} has no pin to strip`, { warnings: skipped });
  return options.suspend
    ? { ...combineMutations(await planSuspend(ctl, text), mutation), reason: "PinStripped" }
    : mutation;
}
