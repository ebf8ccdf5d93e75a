import { LABEL } from "../api/keys.ts";
import { newEvent } from "../catalog/events.ts";
import { jsonEqual } from "../encoding/json.ts";
import type { KindAdapter } from "../kinds/adapter.ts";
import { type Secret, secrets } from "../kube/builtin.ts";
import type { KubeObject } from "../kube/resource.ts";
import { labelValue, mirrorName } from "../workspace/resources/names.ts";
import type { Manager } from "./manager.ts";

/** The object that gets a mirror's Events. */
export interface MirrorUser {
  adapter: KindAdapter;
  object: KubeObject;
}

/** The Go provider's copy has the same name. It may lack the identity's label, or be collected with an object that used it. */
function isGoCopy({ metadata: { labels, ownerReferences } }: Secret): boolean {
  return labels?.[LABEL.managed] === "true" && (!labels[LABEL.identity] || ownerReferences !== undefined);
}

/** Makes the user's namespace hold a current copy of the identity's Secret, and returns the copy's name. */
export async function syncMirror(
  manager: Manager,
  identity: string,
  { data }: Secret,
  { adapter, object }: MirrorUser,
): Promise<string> {
  const { kube, caches } = manager;
  const key = { namespace: object.metadata.namespace, name: mirrorName(identity) };
  const labels = { [LABEL.managed]: "true", [LABEL.identity]: labelValue(identity) };
  const mirror = await kube.get(secrets, key);
  if (!mirror) {
    caches.sharedSecrets.put(await kube.create(secrets, { metadata: { ...key, labels }, type: "Opaque", data }));
    const event = newEvent("MirrorCreated", `Copied the credentials to the Secret ${key.name}.`);
    manager.report(adapter.resource, object, event);
  } else if (isGoCopy(mirror)) {
    const metadata = {
      ...mirror.metadata,
      labels: { ...mirror.metadata.labels, ...labels },
      ownerReferences: undefined,
    };
    caches.sharedSecrets.put(await kube.update(secrets, { ...mirror, metadata, data }));
  } else if (Object.entries(labels).some(([label, value]) => mirror.metadata.labels?.[label] !== value)) {
    throw new Error(`the Secret ${key.namespace}/${key.name} exists and was not made by CAPTF; rename or delete it`);
  } else if (!jsonEqual(mirror.data, data)) await kube.update(secrets, { ...mirror, data });
  return key.name;
}
