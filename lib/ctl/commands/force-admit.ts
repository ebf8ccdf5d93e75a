import { ANNOTATION, FIELD_MANAGER } from "../../api/keys.ts";
import { timestamp } from "../../encoding/text.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { UsageError } from "../../term/usage-error.ts";
import { describeHolders, pinOf } from "../../workspace/inputs/pin.ts";
import type { Ctl } from "../context.ts";
import { editOf } from "../mutation/edit.ts";
import { goalOf, showsPin } from "../mutation/goal.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { admissionAnnotations, pinOwnerChange, UNVERIFIED_WARNING } from "../mutation/pins.ts";
import { preconditionWarnings } from "../mutation/preconditions.ts";
import { digestInRegistry } from "../mutation/registry.ts";
import { getTarget } from "../refs.ts";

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
  if (pin?.is === "held")
    throw new Error(
      `${describeHolders(pin.holders)} holds the pin of ${name}; release it first: ${ctl.suggest(ctl.namespace).ctl("release", name)}`,
    );
  const digest =
    options.unverified && options.digest ? options.digest : await digestInRegistry(ctl, target, options.digest);
  const now = ctl.now();
  const marks = { ...admissionAnnotations(target, digest, now), [ANNOTATION.forceAdmit]: timestamp(now) };
  const edit = editOf(target, { annotations: marks });
  const warnings = [
    options.unverified && UNVERIFIED_WARNING,
    object.spec.applyPolicy === "Manual" &&
      "One apply runs without approval, unless it would delete or replace something.",
    !adapter.mutable &&
      object.status?.initialization?.provisioned &&
      `${name} is not applied again; its checks and its destroy run this digest.`,
  ];
  const used = (after: typeof object): boolean =>
    !hasAnnotation(after, ANNOTATION.forceAdmit) && showsPin(after, "Admitted", digest);
  return {
    reason: "ForceAdmitted",
    summary: `Pin ${name} to this digest until spec.source.image changes, as the field manager ${FIELD_MANAGER}, and let one apply start at once.`,
    details: [],
    changes: [...edit.changes, ...pinOwnerChange(target, FIELD_MANAGER)],
    warnings: [
      ...warnings.filter((warning) => typeof warning === "string"),
      ...edit.warnings,
      ...preconditionWarnings(ctl, target),
    ],
    goals: [goalOf(target, used)],
    apply: async (writer) => void (await writer.applyAs(target, FIELD_MANAGER, marks)),
  };
}
