import { ANNOTATION, CTL_FIELD_MANAGER } from "../../api/keys.ts";
import { UsageError } from "../../term/usage-error.ts";
import { atDigest } from "../../workspace/inputs/image.ts";
import { describeHolders, imageToRun, pinOf, TEMPORARY_PIN_ANNOTATIONS } from "../../workspace/inputs/pin.ts";
import type { Ctl } from "../context.ts";
import { editOf } from "../mutation/edit.ts";
import { pinGoal } from "../mutation/goal.ts";
import { type Mutation, nothingToDo } from "../mutation/mutation.ts";
import {
  imageWarning,
  makeSoleOwner,
  otherHolders,
  pinOwnerChange,
  reclaimWarning,
  removalPatch,
  UNVERIFIED_WARNING,
} from "../mutation/pins.ts";
import { preconditionWarnings } from "../mutation/preconditions.ts";
import { digestInRegistry } from "../mutation/registry.ts";
import { getTarget } from "../refs.ts";

interface Options {
  digest: string;
  verify: boolean;
  unverified: boolean;
  force: boolean;
}

export async function planPin(
  ctl: Ctl,
  text: string,
  { digest, verify, unverified, force }: Options,
): Promise<Mutation> {
  if (verify === unverified)
    throw new UsageError("pass either --verify, to ask the registry for the digest, or --unverified");
  const target = await getTarget(ctl, text);
  const { name, object } = target;
  const rivals = otherHolders(target, CTL_FIELD_MANAGER);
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
    details: [],
    changes: [...edit.changes, ...provenance.changes, ...pinOwnerChange(target, CTL_FIELD_MANAGER)],
    warnings: [
      ...(unverified ? [UNVERIFIED_WARNING] : []),
      ...(image === imageToRun(object) ? reclaimWarning(target) : imageWarning(target, "this digest")),
      `A new tag in spec.source.image has no effect until you run: ${ctl.suggest(ctl.namespace).ctl("release", name)}`,
      ...edit.warnings,
      ...preconditionWarnings(ctl, target),
    ],
    goals,
    async apply(writer) {
      // First, or a pending force-admit would let the new digest past Manual.
      if (provenance.changes.length > 0) await writer.patch(target, () => provenance.patch);
      await writer.applyAs(target, CTL_FIELD_MANAGER, marks);
      await makeSoleOwner(writer, target, CTL_FIELD_MANAGER);
    },
  };
}
