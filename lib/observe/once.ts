import { LABEL } from "../api/keys.ts";
import type { Workload } from "../api/kinds.ts";
import type { Observer } from "../controllers/manager.ts";
import type { Role } from "../kinds/adapter.ts";
import { ROLES } from "../kinds/index.ts";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import { refOf } from "../workspace/resources/names.ts";
import type { Desired, Settings, Snapshot } from "../workspace/snapshot.ts";
import { createCaches } from "./caches.ts";
import { viewOf } from "./context.ts";
import { Interests } from "./dependencies.ts";
import { observe } from "./index.ts";
import { observeDesired } from "./inputs.ts";

export interface Look {
  snapshot: Snapshot;
  /** Renders the current inputs, also where no decision depends on them. */
  desired(): Promise<Desired>;
}

/**
 * The manager's own observation of one object, with no watch. The caches that it would search are filled with what
 * concerns the object; whatever it looks up by name and misses, it reads from the API server anyway.
 */
export async function observeOnce(kube: Kube, settings: Settings, role: Role, object: Workload): Promise<Look> {
  const { namespace, suffix } = refOf(role.kind, object.metadata);
  const caches = createCaches(kube, ROLES, namespace);
  const own = `${LABEL.suffix}=${suffix}`;
  const label = object.metadata.labels?.[LABEL.clusterName] ?? "";
  const members = !role.member && object.metadata.deletionTimestamp ? caches.roles.filter((of) => of.role.member) : [];
  await Promise.all([
    caches.ownSecrets.fill(own),
    caches.stateSecrets.fill(`tfstateSecretSuffix=${suffix}`),
    caches.jobs.fill(own),
    caches.locks.fill(`tfstateSecretSuffix=${suffix}`),
    caches.pods.fill(own),
    caches.runLeases.fill(`${LABEL.clusterName}=${label}`),
    caches.createFailures.fill(),
    caches.mountFailures.fill(),
    // No decision depends on the Role, and few may list those.
    caches.runnerRoles.fill(own).catch(ignoring(403)),
    ...members.map(({ objects }) => objects.fill(`${LABEL.clusterName}=${label}`)),
  ]);
  const observer: Observer = { kube, caches, settings, interests: new Interests(), memos: new Map(), now: Date.now };
  const { snapshot } = await observe(observer, role, object, true);
  return {
    snapshot,
    desired: async () =>
      snapshot.desired ?? observeDesired(viewOf(observer, role, object), snapshot.family, snapshot.record),
  };
}
