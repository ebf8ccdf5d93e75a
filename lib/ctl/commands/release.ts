import { ANNOTATION, FIELD_MANAGER } from "../../api/keys.ts";
import { pinOf } from "../../workspace/inputs/pin.ts";
import type { Ctl } from "../context.ts";
import { editOf } from "../mutation/edit.ts";
import { pinGoal } from "../mutation/goal.ts";
import { type Mutation, nothingToDo } from "../mutation/mutation.ts";
import { patchMutation } from "../mutation/patch.ts";
import {
  admissionAnnotations,
  makeSoleOwner,
  pinOwnerChange,
  REMOVE_PIN,
  reclaimWarning,
  unpinWarning,
} from "../mutation/pins.ts";
import { getTarget } from "../refs.ts";

export async function planRelease(ctl: Ctl, text: string, float: boolean): Promise<Mutation> {
  const target = await getTarget(ctl, text);
  const { name, object } = target;
  if (float) {
    return patchMutation(target, REMOVE_PIN, {
      reason: "PinReleased",
      summary: `Remove the pin of ${name}.`,
      already: `${name} has no pin`,
      warnings: unpinWarning(target),
      goals: [pinGoal(target, "Floating")],
    });
  }
  const pin = pinOf(object);
  if (pin?.is !== "held") return nothingToDo("PinReleased", `nobody holds a pin of ${name}`);
  const marks = admissionAnnotations(target, pin.digest, ctl.now());
  const { changes } = editOf(target, { annotations: { ...marks, [ANNOTATION.displacedDigest]: null } });
  return {
    reason: "PinReleased",
    summary: `Make the pin of ${name} temporary, owned by ${FIELD_MANAGER}. It stays until spec.source.image changes.`,
    details: [],
    changes: [...changes, ...pinOwnerChange(target, FIELD_MANAGER)],
    warnings: reclaimWarning(target),
    goals: [pinGoal(target, "Admitted")],
    async apply(writer) {
      // If this is interrupted between the two writes, the pin is still permanent.
      await writer.applyAs(target, FIELD_MANAGER, marks);
      await makeSoleOwner(writer, target, FIELD_MANAGER, [ANNOTATION.displacedDigest]);
    },
  };
}
