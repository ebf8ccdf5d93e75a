import { ANNOTATION, FIELD_MANAGER } from "../../api/keys.ts";
import { timestamp } from "../../encoding/text.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { UsageError } from "../../term/usage-error.ts";
import { describeHolders, pinOf } from "../../workspace/inputs/pin.ts";
import type { Ctl } from "../context.ts";
import { brakeWarnings } from "../mutation/brakes.ts";
import { editOf } from "../mutation/edit.ts";
import { goalOf, showsPin } from "../mutation/goal.ts";
import { admission, ownerChange, UNVERIFIED } from "../mutation/pins.ts";
import type { Plan } from "../mutation/plan.ts";
import { digestInRegistry } from "../mutation/registry.ts";
import { findTarget } from "../refs.ts";

export async function forceAdmit(
  ctl: Ctl,
  text: string,
  options: { digest?: string; unverified: boolean },
): Promise<Plan> {
  if (options.unverified && !options.digest)
    throw new UsageError("only the registry knows the tag's digest; pass --digest with --unverified");
  const target = await findTarget(ctl, text);
  const { name, object, adapter } = target;
  const pin = pinOf(object);
  if (pin?.is === "held")
    throw new Error(
      `${describeHolders(pin.holders)} holds the pin of ${name}; end that first: ${ctl.suggest(ctl.namespace).ctl("release", name)}`,
    );
  const digest =
    options.unverified && options.digest ? options.digest : await digestInRegistry(ctl, target, options.digest);
  const now = ctl.now();
  const marks = { ...admission(target, digest, now), [ANNOTATION.forceAdmit]: timestamp(now) };
  const edit = editOf(target, { annotations: marks });
  const warnings = [
    options.unverified && UNVERIFIED,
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
    summary: `Admit this digest for ${name}, as the field manager ${FIELD_MANAGER}, and let one apply start at once.`,
    details: [],
    changes: [...edit.changes, ...ownerChange(target, FIELD_MANAGER)],
    warnings: [
      ...warnings.filter((warning) => typeof warning === "string"),
      ...edit.warnings,
      ...brakeWarnings(ctl, target),
    ],
    goals: [goalOf(target, used)],
    apply: async (journal) => void (await journal.applyAs(target, FIELD_MANAGER, marks)),
  };
}
