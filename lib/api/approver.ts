import type { ObjectMeta } from "../kube/resource.ts";
import { ANNOTATION } from "./keys.ts";

/** One approval: the annotation, and its value, which names the plan. */
interface Approval {
  key: string;
  hash: string;
}

/**
 * What follows the user's name in `captf.io/approved-by`. It ties the name to one approval of one object, so a name
 * that is left over or copied says nothing. The admission policy `captf-approval` builds the same text.
 */
function approvalSuffix({ uid }: ObjectMeta, { key, hash }: Approval): string {
  return ` set ${key}=${hash} on ${uid}`;
}

export function approvedByValue(user: string, metadata: ObjectMeta, approval: Approval): string {
  return user + approvalSuffix(metadata, approval);
}

/** The user who gave this approval, if the object records one. */
export function approverOf(metadata: ObjectMeta, approval: Approval): string | undefined {
  const value = metadata.annotations?.[ANNOTATION.approvedBy];
  const suffix = approvalSuffix(metadata, approval);
  return value?.endsWith(suffix) ? value.slice(0, -suffix.length) : undefined;
}
