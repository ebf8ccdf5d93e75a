import { LABEL } from "../api/keys.ts";
import { fingerprint } from "../encoding/json.ts";
import { secrets } from "../kube/builtin.ts";
import { holdsChosenOutputs } from "../workspace/resources/output-secret.ts";
import type { StoredSecret } from "../workspace/snapshot.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ObserveContext } from "./context.ts";
import { readCacheOf } from "./observer.ts";

/** What exists under the names that the workspace keeps its outputs in. Data is read only when it has changed. */
export async function observeOutputSecrets(
  { manager, read, key }: ObserveContext,
  { ref, object, outputSecret }: Workspace,
): Promise<Map<string, StoredSecret> | undefined> {
  const names = [outputSecret, object.spec.writeOutputsToSecret?.name].filter((name) => name !== undefined);
  if (names.length === 0) return undefined;
  const { ownSecrets, bootstrapSecrets } = manager.caches;
  const cache = readCacheOf(manager, key);
  const stored = new Map<string, StoredSecret>();
  for (const name of names) {
    const secretKey = { namespace: ref.namespace, name };
    const cached = read.get(ownSecrets, secretKey) ?? read.get(bootstrapSecrets, secretKey);
    const known = cache.secrets?.get(name);
    if (cached && known && cached.metadata.resourceVersion === known.resourceVersion) {
      stored.set(name, known);
      continue;
    }
    const found = await manager.kube.get(secrets, secretKey);
    if (!found) continue;
    const { metadata, data = {} } = found;
    stored.set(name, {
      owned: metadata.labels?.[LABEL.suffix] === ref.suffix && (name === outputSecret || holdsChosenOutputs(metadata)),
      keys: Object.keys(data),
      checksum: fingerprint(data),
      resourceVersion: metadata.resourceVersion,
    });
  }
  cache.secrets = stored;
  return stored;
}
