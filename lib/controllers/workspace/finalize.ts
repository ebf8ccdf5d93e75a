import { ANNOTATION, finalizerOf, LABEL } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import type { EventSpec } from "../../catalog/events.ts";
import { jobs, secrets } from "../../kube/builtin.ts";
import { ApiError } from "../../kube/errors.ts";
import { workKey } from "../../observe/caches.ts";
import { isOutdated } from "../../observe/index.ts";
import { removeSecret } from "../../state/parts.ts";
import type { Finalize } from "../../workspace/decide/decision.ts";
import { cleanupStarted } from "../../workspace/decide/deletion.ts";
import { finalizeEvents } from "../../workspace/report/finalize.ts";
import { planName, stagingName } from "../../workspace/resources/names.ts";
import type { ManagerObservation } from "../manager.ts";
import { findRunResources, type PendingDelete } from "./cleanup.ts";
import { retainSecrets } from "./protect.ts";
import { leaveTombstone } from "./store.ts";
import { patchObject } from "./writes.ts";

/** From here on, a missing state is not a lost one. */
async function markCleanupStarted(observation: ManagerObservation, events: EventSpec[]): Promise<TerraformObject> {
  const { snapshot, state, stored } = observation;
  const { object } = snapshot;
  const bare = state.view.is === "missing" && !stored.metadata && observation.secrets.length === 0;
  if (bare || cleanupStarted(object)) return object;
  const annotations = { [ANNOTATION.released]: object.metadata.uid };
  return patchObject(observation, { metadata: { annotations }, events });
}

/** Read live: a backup that the cache does not show would make the next object of this name think its state lost. */
async function findStored({
  manager: { kube },
  snapshot: { ref },
  state,
}: ManagerObservation): Promise<PendingDelete[]> {
  const { namespace } = ref;
  const labelSelector = `${LABEL.managed}=true,!tfstate,${LABEL.suffix}=${ref.suffix}`;
  const { items } = await kube.list(secrets, { namespace, labelSelector, metadataOnly: true });
  // A module can take the labels off these.
  for (const name of [stagingName(ref), planName(ref)]) {
    if (items.some(({ metadata }) => metadata.name === name)) continue;
    const secret = await kube.get(secrets, { namespace, name }, { metadataOnly: true });
    if (secret) items.push(secret);
  }
  // The parts are those of the state that was found empty.
  const all = [...state.parts, ...state.strays, ...items.map(({ metadata }) => metadata)];
  return all.map((meta) => () => removeSecret(kube, meta));
}

/** Removes what CAPTF made for the object, and then the finalizer. Each step can be repeated, and no Event is. */
export async function finalize(observation: ManagerObservation, decision: Finalize): Promise<void> {
  const { manager, snapshot } = observation;
  const { ref } = snapshot;
  const { stored } = decision;
  const events = finalizeEvents(snapshot, decision);
  const object = stored === "remove" ? await markCleanupStarted(observation, events.cleanup) : snapshot.object;
  const removals: PendingDelete[] = [
    ...(stored === "remove" ? await findStored(observation) : []),
    ...(await findRunResources(manager, ref)),
    ...manager.caches.jobs.by("key", workKey(ref)).map((job) => () => manager.kube.delete(jobs, job.metadata)),
  ];
  // What was found is this object's, and not that of a later one of its name, only if it is still there afterwards.
  if (await isOutdated(observation, object)) throw new ApiError(409, "it has changed", "remove the finalizer");
  await leaveTombstone(observation, decision);
  if (stored === "retain") await retainSecrets(observation);
  for (const remove of removals) await remove();
  const finalizers = object.metadata.finalizers?.filter((finalizer) => finalizer !== finalizerOf(ref.kind));
  await patchObject(observation, { metadata: { finalizers }, events: events.removal }, object);
}
