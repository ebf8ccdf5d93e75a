import { ANNOTATION, FIELD_MANAGER } from "../../api/keys.ts";
import { timestamp } from "../../encoding/text.ts";
import { fieldOwners, withSoleOwner } from "../../kube/managed-fields.ts";
import { PIN_ANNOTATIONS, PIN_PATH, pinHolders, pinOf } from "../../workspace/inputs/pin.ts";
import type { Target } from "../refs.ts";
import { appliersWarning } from "./edit.ts";
import type { Journal } from "./journal.ts";
import type { Change } from "./plan.ts";

export const removing = (keys: string[]): Record<string, null> => Object.fromEntries(keys.map((key) => [key, null]));

export const UNPINNED = { annotations: removing(PIN_ANNOTATIONS) };
export const UNVERIFIED = "Nobody has checked that the registry has this digest. If it has not, no Job can start.";

/** The annotations of a pin that the manager drops when the spec's image changes. */
export function admission({ object }: Target, digest: string, now: number): Record<string, string> {
  return {
    [ANNOTATION.pinnedDigest]: digest,
    [ANNOTATION.admittedFor]: object.spec.source.image,
    [ANNOTATION.admittedAt]: timestamp(now),
  };
}

export function ownerChange({ object, name }: Target, after: string): Change[] {
  const owners = new Set(fieldOwners(object.metadata, PIN_PATH).map(({ manager }) => manager));
  const before = [...owners].sort().join(", ") || undefined;
  return before === after ? [] : [{ object: name, field: "owner of the pin", before, after }];
}

/** For a write that takes the pin from an applier and leaves its value, which that applier will simply claim again. */
export function reclaimWarning(target: Target): string[] {
  return appliersWarning(
    target,
    PIN_PATH,
    (appliers) =>
      `${appliers} applies the pin of ${target.name}, and will hold it again with its next apply. Remove it at its source.`,
  );
}

/** Leaves the pin to one field manager. Applying the value that a field has already makes only a co-owner. */
export async function makeSoleOwner(
  journal: Journal,
  target: Target,
  keeper: string,
  drop: string[] = [],
): Promise<void> {
  const { metadata } = await journal.check(target);
  const shared = fieldOwners(metadata, PIN_PATH).some(({ manager }) => manager !== keeper);
  if (shared)
    await journal.patch(target, (fresh) => ({
      metadata: { managedFields: withSoleOwner(fresh.metadata, PIN_PATH, keeper) },
    }));
  if (drop.some((key) => metadata.annotations?.[key] !== undefined))
    await journal.patch(target, () => ({ metadata: { annotations: removing(drop) } }));
}

export function otherHolders({ object }: Target, own = FIELD_MANAGER): string[] {
  return pinHolders(object.metadata).filter((holder) => holder !== own);
}

/** What the manager does about a change of the image that new inputs run. */
export function imageWarning({ adapter, object, name }: Target, image: string): string[] {
  if (!adapter.mutable) return [];
  const how =
    object.spec.applyPolicy === "Manual" ? "plan it, and the plan will wait for approval" : "apply it at once";
  return [`${name} gets ${image} as a new input, and the manager will ${how}.`];
}

export function unpinWarning(target: Target): string[] {
  const pin = pinOf(target.object);
  return pin && pin.is !== "outdated" ? imageWarning(target, target.object.spec.source.image) : [];
}
