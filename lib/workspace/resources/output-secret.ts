import { ANNOTATION } from "../../api/keys.ts";
import { API_VERSION } from "../../api/kinds.ts";
import { fingerprint } from "../../encoding/json.ts";
import type { Secret } from "../../kube/builtin.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { chosenOutputs, MAX_CHOSEN_BYTES } from "../outputs/chosen.ts";
import { readOutputs } from "../outputs/read.ts";
import type { Snapshot } from "../snapshot.ts";
import type { ParsedOutputs } from "../workspace.ts";
import { controllerReference } from "./job.ts";
import { ownedMeta } from "./names.ts";

interface WantedSecret extends Pick<Secret, "type"> {
  name: string;
  data: Record<string, string>;
  annotations?: Record<string, string>;
}

/** Whether CAPTF made the Secret for `writeOutputsToSecret`. A copy under another name is not such a one. */
export function holdsChosenOutputs({ name, annotations }: ObjectMeta): boolean {
  return annotations?.[ANNOTATION.outputsSecret] === name;
}

function kindSecret(snapshot: Snapshot, outputs: ParsedOutputs | undefined): WantedSecret[] {
  const { record, outputSecret: name, storedSecrets, now } = snapshot;
  if (!name || !outputs?.secret) return [];
  const { type, data, expiresAt = Infinity } = outputs.secret;
  // What a restore brought back may be older than what is stored.
  const outdated = expiresAt <= now || (storedSecrets?.has(name) && record.last?.operation === "restore");
  return outdated ? [] : [{ name, type, data }];
}

function chosenSecret(snapshot: Snapshot, outputs: ParsedOutputs | undefined): WantedSecret[] {
  const name = snapshot.object.spec.writeOutputsToSecret?.name;
  const chosen = chosenOutputs(snapshot, outputs);
  if (!name || !chosen || chosen.bytes > MAX_CHOSEN_BYTES) return [];
  return [{ name, type: "Opaque", data: chosen.data, annotations: { [ANNOTATION.outputsSecret]: name } }];
}

/** The next Secret to write for the outputs, if a stored one is missing or outdated. Another's is never overwritten. */
export function outputSecretUpdate(snapshot: Snapshot, outputs: ParsedOutputs | undefined): Secret | undefined {
  const { ref, object, storedSecrets } = snapshot;
  // Foreground deletion would remove a new Secret.
  if (object.metadata.finalizers?.includes("foregroundDeletion")) return undefined;
  for (const { name, type, data, annotations } of [
    ...kindSecret(snapshot, outputs),
    ...chosenSecret(snapshot, outputs),
  ]) {
    const stored = storedSecrets?.get(name);
    if (stored && (!stored.owned || stored.checksum === fingerprint(data))) continue;
    const ownerReferences = controllerReference({ apiVersion: API_VERSION, kind: ref.kind }, object.metadata);
    const metadata = { ...ownedMeta(ref, name, { annotations }), ownerReferences };
    return { metadata: { ...metadata, resourceVersion: stored?.resourceVersion }, type, data };
  }
  return undefined;
}

/** Those of the object's Secrets that `writeOutputsToSecret` no longer names. */
export function formerOutputSecrets({ object }: Snapshot, owned: ObjectMeta[]): ObjectMeta[] {
  return owned.filter((meta) => holdsChosenOutputs(meta) && meta.name !== object.spec.writeOutputsToSecret?.name);
}

/** No watch tells when another's Secret goes, or when a write that was refused would succeed. */
export function outputSecretBlocked(snapshot: Snapshot): boolean {
  const name = snapshot.object.spec.writeOutputsToSecret?.name;
  if (!name) return false;
  return snapshot.storedSecrets?.get(name)?.owned === false || !!outputSecretUpdate(snapshot, readOutputs(snapshot));
}
