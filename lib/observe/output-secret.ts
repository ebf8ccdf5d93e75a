import { LABEL } from "../api/keys.ts";
import { fingerprint } from "../encoding/json.ts";
import { secrets } from "../kube/builtin.ts";
import type { StoredSecret } from "../workspace/snapshot.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ObserveContext } from "./context.ts";
import { readCacheOf } from "./observer.ts";

/** The Secret that the workspace keeps for its outputs, if it exists. Its data is read only when that has changed. */
export async function observeOutputSecret(
  { manager, read, key }: ObserveContext,
  { ref, outputSecret: name }: Workspace,
): Promise<StoredSecret | undefined> {
  if (!name) return undefined;
  const { ownSecrets, bootstrapSecrets } = manager.caches;
  const secretKey = { namespace: ref.namespace, name };
  const cached = ownSecrets.get(secretKey) ?? read.get(bootstrapSecrets, secretKey);
  const cache = readCacheOf(manager, key);
  if (cached && cached.metadata.resourceVersion === cache.secret?.resourceVersion) return cache.secret;
  const found = await manager.kube.get(secrets, secretKey);
  cache.secret = found && {
    owned: found.metadata.labels?.[LABEL.suffix] === ref.suffix,
    checksum: fingerprint(found.data),
    resourceVersion: found.metadata.resourceVersion,
  };
  return cache.secret;
}
