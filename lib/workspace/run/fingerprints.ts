import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { fingerprint } from "../../encoding/json.ts";
import { pinnedDigest } from "../inputs/pin.ts";
import type { Snapshot } from "../snapshot.ts";

/**
 * Without a pin, nothing is added to the parts. Records store these fingerprints, and one that changed with an upgrade
 * would end a backoff or replace a Job.
 */
function fingerprintWithPin({ object }: Snapshot, parts: unknown[]): string {
  const digest = pinnedDigest(object);
  return fingerprint(digest ? [...parts, digest] : parts);
}

/** Failures are counted under this key, so a run with other inputs or credentials does not back off. */
export function retryKey(snapshot: Snapshot, inputsHash: string): string {
  const { identity, jobs } = snapshot.effective;
  return fingerprintWithPin(snapshot, [inputsHash, identity, jobs]);
}

/** Covers all that a Job is made from. */
export function jobFingerprint(snapshot: Snapshot): string {
  const { object, mutable, effective, desired } = snapshot;
  const { generation, annotations } = object.metadata;
  return fingerprintWithPin(snapshot, [
    generation,
    effective,
    mutable && desired?.rendered?.hash,
    annotations?.[ANNOTATION.restoreState],
  ]);
}

/** Covers the fields of the spec that go into the inputs. */
export function specFingerprint({ spec }: TerraformObject): string {
  return fingerprint([spec.source.image, spec.variables, spec.variablesFrom]);
}
