import { API_VERSION } from "../../api/kinds.ts";
import { fingerprint } from "../../encoding/json.ts";
import type { Secret } from "../../kube/builtin.ts";
import type { Snapshot } from "../snapshot.ts";
import type { ParsedOutputs } from "../workspace.ts";
import { controllerReference } from "./job.ts";
import { ownedMeta } from "./names.ts";

/** The Secret to write for the outputs, if the stored one is missing or outdated. Another's is never overwritten. */
export function outputSecretUpdate(snapshot: Snapshot, outputs: ParsedOutputs | undefined): Secret | undefined {
  const { ref, object, record, outputSecret: name, storedSecret: stored, now } = snapshot;
  if (!name || !outputs?.secret) return undefined;
  const { type, data, expiresAt = Infinity } = outputs.secret;
  // What a restore brought back may be older than what is stored, and foreground deletion would remove a new Secret.
  const outdated = expiresAt <= now || (stored && record.last?.operation === "restore");
  if (outdated || object.metadata.finalizers?.includes("foregroundDeletion")) return undefined;
  if (stored && (!stored.owned || stored.checksum === fingerprint(data))) return undefined;
  const ownerReferences = controllerReference({ apiVersion: API_VERSION, kind: ref.kind }, object.metadata);
  return {
    metadata: { ...ownedMeta(ref, name), ownerReferences, resourceVersion: stored?.resourceVersion },
    type,
    data,
  };
}
