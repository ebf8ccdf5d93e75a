import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { timestamp } from "../../encoding/text.ts";
import type { Snapshot } from "../snapshot.ts";

export const MAX_ADVANCE_APPROVAL = 7 * 86_400_000;
/** The approver's clock may be ahead of the manager's. */
const CLOCK_SKEW = 3_600_000;

/** The approval of a plan that a preview has made, and that the object does not have yet. */
interface AdvanceApproval {
  /** Binds the inputs, the image's digest and the changes, as that of a waiting plan does. */
  hash: string;
  /** Tells when the approval has been used. */
  inputsHash: string;
  expires: number;
}

export function encodeAdvanceApproval({ hash, inputsHash, expires }: AdvanceApproval): string {
  return [hash, inputsHash, timestamp(expires)].join(",");
}

export function decodeAdvanceApproval({ metadata }: TerraformObject): AdvanceApproval | undefined {
  const text = metadata.annotations?.[ANNOTATION.approvePreview] ?? "";
  const [, hash, inputsHash, time] = /^([0-9a-f]{64}),([0-9a-f]{64}),([\dT:-]{19}Z)$/.exec(text) ?? [];
  return hash && inputsHash && time ? { hash, inputsHash, expires: Date.parse(time) } : undefined;
}

/**
 * The approval, while it is in force. Inputs become the recorded ones as soon as any apply of them may have changed
 * something, so it ends then, whether or not that apply needed it.
 */
export function advanceApproval({ object, record, now }: Snapshot): AdvanceApproval | undefined {
  const approval = decodeAdvanceApproval(object);
  if (!approval || record.inputs?.baseHash === approval.inputsHash) return undefined;
  return now < approval.expires && approval.expires <= now + MAX_ADVANCE_APPROVAL + CLOCK_SKEW ? approval : undefined;
}
