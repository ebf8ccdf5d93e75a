import type { Proposal } from "../api/schemas/preview.ts";
import type { AdaptedObject } from "../kinds/adapter.ts";
import { proposedObject, proposedOwners } from "../kinds/proposal.ts";
import { resolveWorkspace } from "../kinds/resolve.ts";
import type { PreviewFacts } from "../workspace/preview/decide.ts";
import { workspaceRef } from "../workspace/resources/names.ts";
import { observeAccess } from "./access.ts";
import { observeContext } from "./context.ts";
import { DependencyTracker } from "./dependencies.ts";
import { observe } from "./index.ts";
import { observeDesired, observeDriven } from "./inputs.ts";
import type { Observer } from "./observer.ts";
import { observePolicy } from "./policies.ts";
import { listedCaches } from "./shard.ts";
import { observeState } from "./stored.ts";

/**
 * Observes an object as it is, and as it would be with the proposal. It keeps its own record of what it has read, so
 * the object's reconciles are not disturbed. `exported` takes the place of what the object's cluster exports.
 */
export async function observePreview(
  manager: Observer,
  found: AdaptedObject,
  proposal: Proposal,
  exported?: unknown,
): Promise<PreviewFacts> {
  // A shard's caches lack what has no label of it yet, such as a workstation's lock.
  const caches = manager.caches.shard
    ? await listedCaches(manager, workspaceRef(found.adapter, found.object.metadata))
    : manager.caches;
  const observer = {
    ...manager,
    caches,
    dependencies: new DependencyTracker(),
    readCaches: new Map(),
    schemas: undefined,
  };
  const { adapter } = found;
  const observed = await observe(observer, found);
  const { record, ref, state } = observed.snapshot;
  const object = proposedObject(found.object, proposal);
  const owners = proposedOwners(adapter, observed.owners, proposal);
  const context = {
    ...observeContext(observer, adapter, object),
    proposed: { configMaps: proposal.configMaps, exported },
  };
  const current = {
    ...observed.snapshot,
    state: state.is === "unread" ? (await observeState(context, ref, record.summary, record.last?.job)).view : state,
  };
  const workspace = resolveWorkspace(adapter, object, owners, record, manager.settings.jobDefaults);
  const desired = await observeDesired(context, owners, record);
  const proposed = {
    ...current,
    ...workspace,
    ref,
    ...(await observeAccess(context, workspace.effective)),
    policy: await observePolicy(observer, workspace),
    desired,
    driven: await observeDriven(context, owners, record, desired),
  };
  return { current, proposed };
}
