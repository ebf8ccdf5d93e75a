import { ANNOTATION } from "../../api/keys.ts";
import { timestamp } from "../../encoding/text.ts";
import { fieldOwners, withSoleOwner } from "../../kube/managed-fields.ts";
import { PIN_ANNOTATIONS, PIN_PATH, pinOf } from "../../workspace/inputs/pin.ts";
import type { TargetObject } from "../refs.ts";
import { appliersOf, removalPatch } from "./edit.ts";
import type { FieldChange } from "./mutation.ts";
import type { GuardedWriter } from "./writer.ts";

export const REMOVE_PIN = { annotations: removalPatch(PIN_ANNOTATIONS) };
export const UNVERIFIED_WARNING = "The digest is not verified. If the registry does not have it, no Job can start.";

/** The annotations of a pin that the manager drops when the spec's image changes. */
export function admissionAnnotations({ object }: TargetObject, digest: string, now: number): Record<string, string> {
  return {
    [ANNOTATION.pinnedDigest]: digest,
    [ANNOTATION.admittedFor]: object.spec.source.image,
    [ANNOTATION.admittedAt]: timestamp(now),
  };
}

export function pinOwnerChange({ object, name }: TargetObject, after: string): FieldChange[] {
  const owners = new Set(fieldOwners(object.metadata, PIN_PATH).map(({ manager }) => manager));
  const before = [...owners].sort().join(", ") || undefined;
  return before === after ? [] : [{ object: name, field: "owner of the pin", before, after }];
}

/** For a write that takes the pin from an applier and leaves its value, which that applier will simply claim again. */
export function reclaimWarning(target: TargetObject): string[] {
  const appliers = appliersOf(target, PIN_PATH);
  const advice = "and will hold it again with its next apply. Remove it at its source.";
  return appliers ? [`${appliers} applies the pin of ${target.name}, ${advice}`] : [];
}

/** Leaves the pin to one field manager. Applying the value that a field has already makes only a co-owner. */
export async function makeSoleOwner(
  writer: GuardedWriter,
  target: TargetObject,
  keeper: string,
  drop: string[] = [],
): Promise<void> {
  const { metadata } = await writer.verify(target);
  const shared = fieldOwners(metadata, PIN_PATH).some(({ manager }) => manager !== keeper);
  if (shared)
    await writer.patch(target, (fresh) => ({
      metadata: { managedFields: withSoleOwner(fresh.metadata, PIN_PATH, keeper) },
    }));
  if (drop.some((key) => metadata.annotations?.[key] !== undefined))
    await writer.patch(target, () => ({ metadata: { annotations: removalPatch(drop) } }));
}

/** What the manager does about a change of the image that new inputs run. */
export function imageWarning({ adapter, object, name }: TargetObject, image: string): string[] {
  if (!adapter.mutable) return [];
  const how =
    object.spec.applyPolicy === "Manual" ? "plan it, and the plan will wait for approval" : "apply it at once";
  return [`${name} gets ${image} as a new input, and the manager will ${how}.`];
}

export function unpinWarning(target: TargetObject): string[] {
  const pin = pinOf(target.object);
  return pin && pin.is !== "outdated" ? imageWarning(target, target.object.spec.source.image) : [];
}
