import { ANNOTATION, CTL_FIELD_MANAGER } from "../../api/keys.ts";
import { UsageError } from "../../term/usage-error.ts";
import { atDigest } from "../../workspace/inputs/image.ts";
import { describeHolders, imageToRun, pinOf, TEMPORARY_PIN_ANNOTATIONS } from "../../workspace/inputs/pin.ts";
import type { Ctl } from "../context.ts";
import { brakeWarnings } from "../mutation/brakes.ts";
import { editOf } from "../mutation/edit.ts";
import { pinnedAs } from "../mutation/goal.ts";
import {
  imageWarning,
  makeSoleOwner,
  otherHolders,
  ownerChange,
  reclaimWarning,
  removing,
  UNVERIFIED,
} from "../mutation/pins.ts";
import { nothingToDo, type Plan } from "../mutation/plan.ts";
import { digestInRegistry } from "../mutation/registry.ts";
import { findTarget } from "../refs.ts";

interface Options {
  digest: string;
  verify: boolean;
  unverified: boolean;
  force: boolean;
}

export async function pin(ctl: Ctl, text: string, { digest, verify, unverified, force }: Options): Promise<Plan> {
  if (verify === unverified)
    throw new UsageError("pass either --verify, to ask the registry for the digest, or --unverified");
  const target = await findTarget(ctl, text);
  const { name, object } = target;
  const rivals = otherHolders(target, CTL_FIELD_MANAGER);
  if (rivals.length > 0 && !force)
    throw new Error(`${describeHolders(rivals)} holds the pin of ${name}; pass --force to displace that`);
  if (verify) await digestInRegistry(ctl, target, digest);
  const before = pinOf(object);
  const goals = [pinnedAs(target, "HandPinned", digest)];
  if (before?.is === "held" && before.digest === digest && rivals.length === 0)
    return nothingToDo("HandPinned", `${name} is held on that digest`, { goals });
  const previous = before?.digest ?? object.status?.source?.imageDigest;
  const displaced = previous === digest ? object.metadata.annotations?.[ANNOTATION.displacedDigest] : previous;
  const marks = { [ANNOTATION.pinnedDigest]: digest, ...(displaced && { [ANNOTATION.displacedDigest]: displaced }) };
  const provenance = editOf(target, { annotations: removing(TEMPORARY_PIN_ANNOTATIONS) });
  const edit = editOf(target, { annotations: marks });
  const image = atDigest(object.spec.source.image, digest);
  return {
    reason: "HandPinned",
    summary: `Hold ${name} on this digest, as the field manager ${CTL_FIELD_MANAGER}.`,
    details: [],
    changes: [...edit.changes, ...provenance.changes, ...ownerChange(target, CTL_FIELD_MANAGER)],
    warnings: [
      ...(unverified ? [UNVERIFIED] : []),
      ...(image === imageToRun(object) ? reclaimWarning(target) : imageWarning(target, "this digest")),
      `A new tag in spec.source.image has no effect before: ${ctl.suggest(ctl.namespace).ctl("release", name)}`,
      ...edit.warnings,
      ...brakeWarnings(ctl, target),
    ],
    goals,
    async apply(journal) {
      // First, or a pending force-admit would let the new digest past Manual.
      if (provenance.changes.length > 0) await journal.patch(target, () => provenance.patch);
      await journal.applyAs(target, CTL_FIELD_MANAGER, marks);
      await makeSoleOwner(journal, target, CTL_FIELD_MANAGER);
    },
  };
}
