import { ANNOTATION, finalizerOf, LABEL } from "../../api/keys.ts";
import type { Workload } from "../../api/kinds.ts";
import { type Notice, notice } from "../../catalog/events.ts";
import { jobs, secrets } from "../../kube/builtin.ts";
import { ApiError } from "../../kube/errors.ts";
import { workKey } from "../../observe/caches.ts";
import { type Observation, outdated } from "../../observe/index.ts";
import { removeSecret } from "../../state/parts.ts";
import type { Finalize } from "../../workspace/decide/decision.ts";
import { isReleased } from "../../workspace/decide/deletion.ts";
import { planName, stagingName, stateName } from "../../workspace/resources/names.ts";
import type { Snapshot } from "../../workspace/snapshot.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import { findRunGear, type Removal } from "./cleanup.ts";
import { retain } from "./protect.ts";
import { patchObject, tell } from "./writes.ts";

/** What only the record can tell, so it is told before that goes. */
function lastWords({ record, ref }: Snapshot): Notice[] {
  const orphans = `An apply was killed before it could save its state. Look for leftover resources tagged captf.io/namespace=${ref.namespace} and captf.io/name=${ref.name}.`;
  return [
    ...(record.verdicts.destroy?.ok
      ? [notice("Destroyed", "The infrastructure is destroyed, and its state is removed.")]
      : []),
    ...(record.unsaved ? [notice("OrphansPossible", orphans)] : []),
  ];
}

/** From here on, a missing state is not a lost one. */
async function markReleased(observation: Observation): Promise<Workload> {
  const { snapshot, state, stored } = observation;
  const { object } = snapshot;
  const bare = state.view.is === "missing" && !stored.metadata && observation.secrets.length === 0;
  if (bare || isReleased(object)) return object;
  const annotations = { [ANNOTATION.released]: object.metadata.uid };
  const marked = await patchObject(observation, { metadata: { annotations } });
  tell(observation, ...lastWords(snapshot));
  return marked;
}

/** Read live: a backup that the cache does not show would make the next object of this name think its state lost. */
async function findStored({ manager: { kube }, snapshot: { ref }, state }: Observation): Promise<Removal[]> {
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
export async function finalize(observation: Observation, { stored }: Finalize): Promise<void> {
  const { manager, snapshot } = observation;
  const { ref } = snapshot;
  const object = stored === "remove" ? await markReleased(observation) : snapshot.object;
  const removals: Removal[] = [
    ...(stored === "remove" ? await findStored(observation) : []),
    ...(await findRunGear(manager, ref)),
    ...manager.caches.jobs.by("key", workKey(ref)).map((job) => () => manager.kube.delete(jobs, job.metadata)),
  ];
  // What was found is this object's, and not that of a later one of its name, only if it is still there afterwards.
  if (await outdated(observation, object)) throw new ApiError(409, "it has changed", "let go of the object");
  if (stored === "retain") await retain(observation);
  for (const remove of removals) await remove();
  const finalizers = object.metadata.finalizers?.filter((finalizer) => finalizer !== finalizerOf(ref.kind));
  await patchObject(observation, { metadata: { finalizers } }, object);

  if (conditionOf(object.status, "Deleting")?.status !== "True")
    tell(observation, notice("DeletionStarted", "No Job is needed."));
  if (stored === "retain" && snapshot.state.is !== "missing") {
    tell(
      observation,
      notice(
        "StateRetained",
        `The infrastructure is left running, and its state stays in the Secret ${stateName(ref)}.`,
      ),
    );
  }
  tell(observation, notice("FinalizerRemoved", "CAPTF has let go of the object."));
}
