import { newCondition } from "../../catalog/conditions.ts";
import { fingerprint } from "../../encoding/json.ts";
import { type ConfigMap, configMaps, type Secret, secrets } from "../../kube/builtin.ts";
import { hasCode, messageOf } from "../../kube/errors.ts";
import { credentialsIncomplete, identitySecretMissing } from "../../workspace/decide/identity.ts";
import { runnerRbac } from "../../workspace/resources/runner-rbac.ts";
import type { ManagerObservation } from "../manager.ts";
import { syncMirror } from "../mirror.ts";
import { ConditionError } from "./writes.ts";

/** Copies the identity's Secret afresh, and returns the copy's name. An identity may have no Secret. */
async function mirrorIdentity(observation: ManagerObservation): Promise<{ mirror?: string; data?: unknown }> {
  const { manager, adapter, snapshot } = observation;
  const name = snapshot.effective.identity ?? "";
  const identity = manager.caches.identities.get({ name });
  if (!identity) throw new Error(`the identity ${name} has just been deleted`);
  if (!identity.spec?.secretRef) return {};
  const source = await manager.kube.get(secrets, identity.spec.secretRef);
  if (!source) throw new ConditionError(identitySecretMissing(name));
  const incomplete = credentialsIncomplete(identity, source);
  if (incomplete) throw new ConditionError(incomplete);
  const mirror = await syncMirror(manager, name, source, { adapter, object: snapshot.object }).catch((error) => {
    if (hasCode(error, 409)) throw error;
    throw new ConditionError(
      newCondition("CredentialsMirrored", "MirrorFailed", `The credentials cannot be copied: ${messageOf(error)}`),
    );
  });
  return { mirror, data: source.data };
}

/** The copy of the credentials, and a fingerprint of all that may decide which account a Job works in. */
export async function ensureCredentials(
  observation: ManagerObservation,
): Promise<{ mirror?: string; credentials: string }> {
  const { manager, snapshot } = observation;
  const { env = [], serviceAccountName, serviceAccountAnnotations } = snapshot.effective.jobs;
  const { mirror, data } = await mirrorIdentity(observation);
  const referred = env.map(async ({ valueFrom: { secretKeyRef, configMapKeyRef } = {} }) => {
    const { name, key = "" } = secretKeyRef ?? configMapKeyRef ?? {};
    const source = { namespace: snapshot.ref.namespace, name: name ?? "" };
    return (
      name && (await manager.kube.get<Secret | ConfigMap>(secretKeyRef ? secrets : configMaps, source))?.data?.[key]
    );
  });
  const values = await Promise.all(referred);
  return { mirror, credentials: fingerprint([data, env, values, serviceAccountName, serviceAccountAnnotations]) };
}

export async function ensureRunnerRbac({ manager, snapshot }: ManagerObservation): Promise<void> {
  try {
    await manager.jobs.ensureRbac(runnerRbac(snapshot.ref, snapshot.effective.jobs));
  } catch (error) {
    if (!hasCode(error, 400, 403, 422)) throw error;
    throw new ConditionError(
      error.detail.includes("is being terminated")
        ? newCondition("ApplyJobSucceeded", "JobRejected", `No Job can run in a terminating namespace: ${error.detail}`)
        : newCondition("RunnerRBACReady", "RBACFailed", `The runner's RBAC was refused: ${error.detail}`),
    );
  }
}
