import { ANNOTATION, FIELD_MANAGER } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { type Condition, newCondition } from "../../catalog/conditions.ts";
import { printable, truncate } from "../../encoding/text.ts";
import { annotationPath, fieldOwners } from "../../kube/managed-fields.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { atDigest } from "./image.ts";

export const PIN_PATH = annotationPath(ANNOTATION.pinnedDigest);

/** What only a temporary pin has. */
export const TEMPORARY_PIN_ANNOTATIONS = [ANNOTATION.admittedFor, ANNOTATION.admittedAt, ANNOTATION.forceAdmit];
export const PIN_ANNOTATIONS = [ANNOTATION.pinnedDigest, ANNOTATION.displacedDigest, ...TEMPORARY_PIN_ANNOTATIONS];

type Pin = { digest: string } & (
  | /** Stays whatever the spec's image becomes. */ { is: "held"; holders: string[] }
  | { is: "admitted" }
  | /** Admitted for an image that the spec no longer names, and so without effect. */ { is: "outdated" }
);

export function pinHolders(metadata: ObjectMeta): string[] {
  const managers = fieldOwners(metadata, PIN_PATH).map(({ manager = "" }) => manager);
  return [...new Set(managers)].filter((manager) => manager !== FIELD_MANAGER).sort();
}

/** Who owns the annotation decides what it means. In doubt it is a hold, which nothing drops by itself. */
export function pinOf({ metadata, spec }: TerraformObject): Pin | undefined {
  const { [ANNOTATION.pinnedDigest]: digest, [ANNOTATION.admittedFor]: image } = metadata.annotations ?? {};
  if (!digest) return undefined;
  const holders = pinHolders(metadata);
  if (holders.length > 0 || !image || fieldOwners(metadata, PIN_PATH).length === 0)
    return { is: "held", digest, holders };
  return { is: image === spec.source.image ? "admitted" : "outdated", digest };
}

export function pinnedDigest(object: TerraformObject): string | undefined {
  const pin = pinOf(object);
  return pin?.is === "outdated" ? undefined : pin?.digest;
}

/** The reference that new inputs run. */
export function imageToRun(object: TerraformObject): string {
  return atDigest(object.spec.source.image, pinnedDigest(object));
}

export function describeHolders(holders: string[]): string {
  return holders.join(" and ") || "an unknown holder";
}

export function pinCondition(object: TerraformObject): Condition {
  const pin = pinOf(object);
  if (!pin || pin.is === "outdated")
    return newCondition("SourcePinned", "Floating", "New inputs run spec.source.image.");
  const image = truncate(printable(imageToRun(object)), 700);
  if (pin.is === "admitted")
    return newCondition("SourcePinned", "Admitted", `Jobs run ${image} until spec.source.image changes.`);
  const holders = truncate(printable(describeHolders(pin.holders)), 200);
  return newCondition(
    "SourcePinned",
    "HandPinned",
    `Jobs run ${image}, pinned by ${holders}. Use captf ctl release to end that.`,
  );
}
