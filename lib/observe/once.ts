import { LABEL } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import { terraformPolicies } from "../api/kinds.ts";
import type { KindAdapter } from "../kinds/adapter.ts";
import { clusters } from "../kinds/capi.ts";
import { ADAPTERS } from "../kinds/index.ts";
import type { Kube } from "../kube/client.ts";
import { ignoringUnserved } from "../kube/discovery.ts";
import { type ApiError, hasCode } from "../kube/errors.ts";
import { workspaceRef } from "../workspace/resources/names.ts";
import type { ManagerSettings } from "../workspace/settings.ts";
import type { Snapshot } from "../workspace/snapshot.ts";
import type { DesiredInputs } from "../workspace/workspace.ts";
import { createCaches } from "./caches.ts";
import { observeContext } from "./context.ts";
import { DependencyTracker } from "./dependencies.ts";
import { observe } from "./index.ts";
import { observeDesired } from "./inputs.ts";
import type { Observer } from "./observer.ts";
import { fillOwned } from "./shard.ts";

export interface SingleObservation {
  snapshot: Snapshot;
  /** Set if the user may not list the policies, which the snapshot then lacks. */
  policiesRefused?: ApiError;
  /** Renders the current inputs, also where no decision depends on them. */
  desired(): Promise<DesiredInputs>;
}

/**
 * The manager's own observation of one object, with no watch. The caches that it would search are filled with what
 * concerns the object; whatever it looks up by name and misses, it reads from the API server anyway.
 */
export async function observeOnce(
  kube: Kube,
  settings: ManagerSettings,
  adapter: KindAdapter,
  object: TerraformObject,
): Promise<SingleObservation> {
  const { namespace, suffix } = workspaceRef(adapter, object.metadata);
  const caches = createCaches(kube, ADAPTERS, namespace);
  const label = object.metadata.labels?.[LABEL.clusterName] ?? "";
  const members =
    adapter.owner === clusters && object.metadata.deletionTimestamp
      ? caches.kinds.filter((of) => of.adapter.member)
      : [];
  const [policiesRefused] = await Promise.all([
    caches.policies
      .fill()
      .catch(ignoringUnserved(kube, terraformPolicies))
      .then(
        () => undefined,
        (error) => (hasCode(error, 403) ? error : Promise.reject(error)),
      ),
    fillOwned(caches, suffix),
    caches.runLeases.fill(`${LABEL.clusterName}=${label}`),
    caches.createFailures.fill(),
    caches.mountFailures.fill(),
    ...members.map(({ objects }) =>
      objects.fill(`${LABEL.clusterName}=${label}`).catch(ignoringUnserved(kube, objects.resource)),
    ),
  ]);
  const observer: Observer = {
    kube,
    caches,
    settings,
    dependencies: new DependencyTracker(),
    readCaches: new Map(),
    now: Date.now,
  };
  const { snapshot, owners } = await observe(observer, { adapter, object }, true);
  return {
    snapshot,
    policiesRefused,
    desired: async () =>
      snapshot.desired ?? observeDesired(observeContext(observer, adapter, object), owners, snapshot.record),
  };
}
