import { ANNOTATION, CTL_FIELD_MANAGER, FIELD_MANAGER } from "../../api/keys.ts";
import { timestamp } from "../../encoding/text.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { UsageError } from "../../term/usage-error.ts";
import { atDigest } from "../../workspace/inputs/image.ts";
import {
  describeHolders,
  imageToRun,
  pinHolders,
  pinOf,
  TEMPORARY_PIN_ANNOTATIONS,
} from "../../workspace/inputs/pin.ts";
import type { Ctl } from "../context.ts";
import { blockerWarnings } from "../mutation/blockers.ts";
import { editOf, patchMutation, removalPatch } from "../mutation/edit.ts";
import { goalOf, pinGoal, showsPin } from "../mutation/goal.ts";
import { type Mutation, nothingToDo } from "../mutation/mutation.ts";
import {
  admissionAnnotations,
  imageWarning,
  makeSoleOwner,
  pinOwnerChange,
  REMOVE_PIN,
  reclaimWarning,
  UNVERIFIED_WARNING,
  unpinWarning,
} from "../mutation/pins.ts";
import { digestInRegistry } from "../mutation/registry.ts";
import { getTarget } from "../refs.ts";

export async function planPin(
  ctl: Ctl,
  text: string,
  { digest, verify, unverified, force }: { digest: string; verify: boolean; unverified: boolean; force: boolean },
): Promise<Mutation> {
  if (verify === unverified)
    throw new UsageError("pass either --verify, to ask the registry for the digest, or --unverified");
  const target = await getTarget(ctl, text);
  const { name, object } = target;
  const rivals = pinHolders(object.metadata).filter((holder) => holder !== CTL_FIELD_MANAGER);
  if (rivals.length > 0 && !force)
    throw new Error(`${describeHolders(rivals)} holds the pin of ${name}; pass --force to override that`);
  if (verify) await digestInRegistry(ctl, target, digest);
  const before = pinOf(object);
  const goals = [pinGoal(target, "HandPinned", digest)];
  if (before?.is === "held" && before.digest === digest && rivals.length === 0)
    return nothingToDo("HandPinned", `${name} is already pinned to that digest`, { goals });
  const previous = before?.digest ?? object.status?.source?.imageDigest;
  const displaced = previous === digest ? object.metadata.annotations?.[ANNOTATION.displacedDigest] : previous;
  const marks = { [ANNOTATION.pinnedDigest]: digest, ...(displaced && { [ANNOTATION.displacedDigest]: displaced }) };
  const provenance = editOf(target, { annotations: removalPatch(TEMPORARY_PIN_ANNOTATIONS) });
  const edit = editOf(target, { annotations: marks });
  const image = atDigest(object.spec.source.image, digest);
  return {
    reason: "HandPinned",
    summary: `Pin ${name} to this digest, as the field manager ${CTL_FIELD_MANAGER}.`,
    changes: [...edit.changes, ...provenance.changes, ...pinOwnerChange(target, CTL_FIELD_MANAGER)],
    warnings: [
      unverified && UNVERIFIED_WARNING,
      ...(image === imageToRun(object) ? reclaimWarning(target) : imageWarning(target, "this digest")),
      `A new tag in spec.source.image has no effect until you run: ${ctl.suggest().ctl("release", name)}`,
      ...edit.warnings,
      ...blockerWarnings(ctl, target),
    ],
    goals,
    async apply(writer) {
      // Removed first, or a pending force-admit would apply the new digest without the approval that Manual requires.
      if (provenance.changes.length > 0) await writer.patch(target, () => provenance.patch);
      await writer.applyAs(target, CTL_FIELD_MANAGER, marks);
      await makeSoleOwner(writer, target, CTL_FIELD_MANAGER);
    },
  };
}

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

export async function planForceAdmit(
  ctl: Ctl,
  text: string,
  options: { digest?: string; unverified: boolean },
): Promise<Mutation> {
  if (options.unverified && !options.digest)
    throw new UsageError("only the registry knows the tag's digest; pass --digest with --unverified");
  const target = await getTarget(ctl, text);
  const { name, object, adapter } = target;
  const pin = pinOf(object);
  const release = ctl.suggest().ctl("release", name);
  if (pin?.is === "held")
    throw new Error(`${describeHolders(pin.holders)} holds the pin of ${name}; release it first: ${release}`);
  const digest =
    options.unverified && options.digest ? options.digest : await digestInRegistry(ctl, target, options.digest);
  const now = ctl.now();
  const marks = { ...admissionAnnotations(target, digest, now), [ANNOTATION.forceAdmit]: timestamp(now) };
  const edit = editOf(target, { annotations: marks });

  const used = (after: typeof object): boolean =>
    !hasAnnotation(after, ANNOTATION.forceAdmit) && showsPin(after, "Admitted", digest);
  return {
    reason: "ForceAdmitted",
    summary: `Pin ${name} to this digest until spec.source.image changes, as the field manager ${FIELD_MANAGER}, and let one apply start at once.`,
    changes: [...edit.changes, ...pinOwnerChange(target, FIELD_MANAGER)],
    warnings: [
      options.unverified && UNVERIFIED_WARNING,
      object.spec.applyPolicy === "Manual" &&
        "One apply runs without approval, unless it would delete or replace something.",
      !adapter.mutable &&
        object.status?.initialization?.provisioned &&
        `${name} is not applied again; its checks and its destroy run this digest.`,
      ...edit.warnings,
      ...blockerWarnings(ctl, target),
    ],
    goals: [goalOf(target, used)],
    apply: async (writer) => void (await writer.applyAs(target, FIELD_MANAGER, marks)),
  };
}
