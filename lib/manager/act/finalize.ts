import { jobs, secrets } from "../../api/builtin.ts";
import { ANNOTATION, finalizerOf } from "../../api/keys.ts";
import type { Workload } from "../../api/kinds.ts";
import { type Notice, notice } from "../../catalog/events.ts";
import type { Finalize } from "../../core/decide/decision.ts";
import { inputsName, planName, stagingName, stateName } from "../../core/names.ts";
import type { Snapshot } from "../../core/snapshot.ts";
import { conditionOf } from "../../core/status/conditions.ts";
import { removeSecret } from "../../state/parts.ts";
import { workKey } from "../caches.ts";
import type { Observation } from "../observe/index.ts";
import { removeRunGear } from "../sweep.ts";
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

async function removeStored(observation: Observation): Promise<Workload> {
  const { manager, snapshot, state, stored } = observation;
  const { ref } = snapshot;
  let { object } = snapshot;
  if (state.view.is === "missing" && !stored.metadata && observation.secrets.length === 0) return object;
  if (object.metadata.annotations?.[ANNOTATION.released] !== object.metadata.uid) {
    object = await patchObject(observation, {
      metadata: { annotations: { [ANNOTATION.released]: object.metadata.uid } },
    });
    tell(observation, ...lastWords(snapshot));
  }
  // Conditional on the state that was found empty.
  for (const meta of [...state.parts, ...state.strays]) await removeSecret(manager.kube, meta);
  const names = new Set([
    ...observation.secrets.map(({ name }) => name),
    stagingName(ref),
    planName(ref),
    inputsName(ref),
  ]);
  for (const name of names) {
    const secret = await manager.kube.get(secrets, { namespace: ref.namespace, name });
    if (secret) await removeSecret(manager.kube, secret.metadata);
  }
  return object;
}

/** Removes what CAPTF made for the object, and then the finalizer. Each step can be repeated, and no Event is. */
export async function finalize(observation: Observation, { stored }: Finalize): Promise<void> {
  const { manager, snapshot } = observation;
  const { ref } = snapshot;
  const object = stored === "remove" ? await removeStored(observation) : snapshot.object;
  if (stored === "retain") await retain(observation);
  await removeRunGear(manager, ref);
  for (const { metadata } of [...manager.caches.jobs.by("key", workKey(ref))])
    await manager.kube.delete(jobs, metadata);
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
