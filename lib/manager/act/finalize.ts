import { jobs, secrets } from "../../api/builtin.ts";
import { ANNOTATION, finalizerOf } from "../../api/keys.ts";
import type { Workload } from "../../api/kinds.ts";
import { notice } from "../../catalog/events.ts";
import type { Finalize } from "../../core/decide/decision.ts";
import { inputsName, planName, stagingName, stateName } from "../../core/names.ts";
import { ignoring } from "../../kube/errors.ts";
import { removeSecret } from "../../state/parts.ts";
import { workKey } from "../caches.ts";
import type { Observation } from "../observe/index.ts";
import { removeRunGear } from "../sweep.ts";
import { retain } from "./protect.ts";
import { patchObject, tell } from "./writes.ts";

async function removeStored(observation: Observation): Promise<Workload> {
  const {
    manager: { kube },
    snapshot,
    state,
    stored,
  } = observation;
  const { ref, object, record } = snapshot;
  if (state.view.is === "missing" && !stored.metadata && observation.secrets.length === 0) return object;
  const released = await patchObject(observation, {
    metadata: { annotations: { [ANNOTATION.released]: object.metadata.uid } },
  });
  // Conditional on the state that was found empty.
  for (const meta of [...state.parts, ...state.strays]) await removeSecret(kube, meta);
  const names = new Set([
    ...observation.secrets.map(({ name }) => name),
    stagingName(ref),
    planName(ref),
    inputsName(ref),
  ]);
  for (const name of names) {
    const secret = await kube.get(secrets, { namespace: ref.namespace, name });
    if (secret) await removeSecret(kube, secret.metadata);
  }
  if (record.verdicts.destroy?.ok)
    tell(observation, notice("Destroyed", "The infrastructure is destroyed, and its state is removed."));
  if (record.unsaved) {
    const note = `An apply was killed before it could save its state. Look for leftover resources tagged captf.io/namespace=${ref.namespace} and captf.io/name=${ref.name}.`;
    tell(observation, notice("OrphansPossible", note));
  }
  return released;
}

/** Removes what CAPTF made for the object, and then the finalizer. Each step can be repeated. */
export async function finalize(observation: Observation, { stored }: Finalize): Promise<void> {
  const { manager, snapshot } = observation;
  const { ref } = snapshot;
  const object = stored === "remove" ? await removeStored(observation) : snapshot.object;
  if (stored === "retain" && snapshot.state.is !== "missing") {
    tell(
      observation,
      notice(
        "StateRetained",
        `The infrastructure is left running, and its state stays in the Secret ${stateName(ref)}.`,
      ),
    );
  }
  if (stored === "retain") await retain(observation);
  await removeRunGear(manager, ref);
  for (const { metadata } of [...manager.caches.jobs.by("key", workKey(ref))])
    await manager.kube.delete(jobs, metadata);
  const finalizers = object.metadata.finalizers?.filter((finalizer) => finalizer !== finalizerOf(ref.kind));
  await patchObject(observation, { metadata: { finalizers } }, object).catch(ignoring(404));
  tell(observation, notice("FinalizerRemoved", "CAPTF has let go of the object."));
}
