import { ANNOTATION, FIELD_MANAGER } from "../../api/keys.ts";
import { pinOf } from "../../workspace/inputs/pin.ts";
import type { Ctl } from "../context.ts";
import { editOf } from "../mutation/edit.ts";
import { pinnedAs } from "../mutation/goal.ts";
import { patchPlan } from "../mutation/patch-plan.ts";
import { admission, makeSoleOwner, ownerChange, reclaimWarning, UNPINNED, unpinWarning } from "../mutation/pins.ts";
import { nothingToDo, type Plan } from "../mutation/plan.ts";
import { findTarget } from "../refs.ts";

export async function release(ctl: Ctl, text: string, float: boolean): Promise<Plan> {
  const target = await findTarget(ctl, text);
  const { name, object } = target;
  if (float) {
    return patchPlan(target, UNPINNED, {
      reason: "PinReleased",
      summary: `Remove the pin of ${name}.`,
      already: `${name} has no pin`,
      warnings: unpinWarning(target),
      goals: [pinnedAs(target, "Floating")],
    });
  }
  const pin = pinOf(object);
  if (pin?.is !== "held") return nothingToDo("PinReleased", `nobody holds a pin of ${name}`);
  const marks = admission(target, pin.digest, ctl.now());
  const { changes } = editOf(target, { annotations: { ...marks, [ANNOTATION.displacedDigest]: null } });
  return {
    reason: "PinReleased",
    summary: `Hand the pin of ${name} to ${FIELD_MANAGER}. It stays until spec.source.image changes.`,
    details: [],
    changes: [...changes, ...ownerChange(target, FIELD_MANAGER)],
    warnings: reclaimWarning(target),
    goals: [pinnedAs(target, "Admitted")],
    async apply(journal) {
      // Cut between the two, the pin is still a hold.
      await journal.applyAs(target, FIELD_MANAGER, marks);
      await makeSoleOwner(journal, target, FIELD_MANAGER, [ANNOTATION.displacedDigest]);
    },
  };
}
