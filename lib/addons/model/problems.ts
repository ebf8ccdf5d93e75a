import type { ObjectMeta } from "../../kube/resource.ts";
import { describeObject, groupKind, type ObjectRef } from "./objects.ts";

const MAX_LISTED = 3;
const HIDDEN_REJECTION =
  "the cluster refused it, in words that may quote a secret; kubectl apply --dry-run=server shows them";

/** The first few of several faults, as one text. */
export function joinProblems(faults: string[]): string {
  const more = faults.length > MAX_LISTED ? `; and ${faults.length - MAX_LISTED} more` : "";
  return faults.slice(0, MAX_LISTED).join("; ") + more;
}

export function terminatingMessage(object: ObjectRef, { finalizers = [] }: ObjectMeta): string {
  const cause = finalizers.length > 0 ? ` (it waits for the finalizers ${finalizers.join(", ")})` : "";
  return `${describeObject(object)} is being deleted${cause}, and is applied once it is gone`;
}

function adviceOn(detail: string, validAlone: boolean): string {
  if (/immutable|may not change|cannot change|Forbidden: .*updates/.test(detail))
    return " (delete the object to have it recreated)";
  if (detail.includes("duplicate entries for key")) return " (list it once: a server-side apply takes no duplicates)";
  return validAlone
    ? " (it conflicts with fields that the object has and the YAML does not set; remove those with kubectl edit, or delete the object to have it recreated)"
    : "";
}

/** The server's rejection, with advice. `validAlone` says that it would accept the manifest as a new object. */
export function rejectionMessage(object: ObjectRef, detail: string, validAlone: boolean, confidential = false): string {
  if (confidential) return `${describeObject(object)}: ${HIDDEN_REJECTION}${adviceOn(detail, validAlone)}`;
  // The server quotes a value that it refuses, which may be a Secret's, and a whole pod template if that is immutable.
  const brief = groupKind(object) === "/Secret" ? detail.replace(/(, got |Invalid value: ).*/s, "$1(hidden)") : detail;
  const said = brief.replace(/Invalid value: .{200,}: (field is immutable)/s, "$1");
  return `${describeObject(object)}: ${said}${adviceOn(detail, validAlone)}`;
}
