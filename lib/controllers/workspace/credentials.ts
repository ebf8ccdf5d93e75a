import { finding } from "../../catalog/conditions.ts";
import { fingerprint } from "../../encoding/json.ts";
import {
  type ConfigMap,
  configMaps,
  rbacRoles,
  roleBindings,
  type Secret,
  secrets,
  serviceAccounts,
} from "../../kube/builtin.ts";
import { hasCode, messageOf } from "../../kube/errors.ts";
import type { Observation } from "../../observe/index.ts";
import { secretMissing } from "../../workspace/decide/identity.ts";
import { runnerRbac } from "../../workspace/resources/runner-rbac.ts";
import { syncMirror } from "../mirror.ts";
import { Setback } from "./writes.ts";

/** Copies the identity's Secret afresh, and returns the copy's name. An identity may have no Secret. */
async function mirrorIdentity({ manager, snapshot }: Observation): Promise<{ mirror?: string; data?: unknown }> {
  const name = snapshot.policy.identity ?? "";
  const identity = manager.caches.identities.get({ name });
  if (!identity) throw new Error(`the identity ${name} has just been deleted`);
  if (!identity.spec?.secretRef) return {};
  const source = await manager.kube.get(secrets, identity.spec.secretRef);
  if (!source) throw new Setback(secretMissing(name));
  const mirror = await syncMirror(manager, name, source, snapshot).catch((error) => {
    if (hasCode(error, 409)) throw error;
    throw new Setback(
      finding("CredentialsMirrored", "MirrorFailed", `The credentials cannot be copied: ${messageOf(error)}`),
    );
  });
  return { mirror, data: source.data };
}

/** The copy of the credentials, and a fingerprint of all that may decide which account a Job works in. */
export async function equipCredentials(observation: Observation): Promise<{ mirror?: string; credentials: string }> {
  const { manager, snapshot } = observation;
  const { env = [], serviceAccountName, serviceAccountAnnotations } = snapshot.policy.jobs;
  const { mirror, data } = await mirrorIdentity(observation);
  const referred = env.map(async ({ valueFrom: { secretKeyRef, configMapKeyRef } = {} }) => {
    const { name, key = "" } = secretKeyRef ?? configMapKeyRef ?? {};
    const source = { namespace: snapshot.ref.namespace, name: name ?? "" };
    return (
      name && (await manager.kube.get<Secret | ConfigMap>(secretKeyRef ? secrets : configMaps, source))?.data?.[key]
    );
  });
  return {
    mirror,
    credentials: fingerprint([data, env, await Promise.all(referred), serviceAccountName, serviceAccountAnnotations]),
  };
}

/** Applied before every Job, which also undoes any tampering. */
export async function equipAccount({ manager: { kube, caches }, snapshot }: Observation): Promise<void> {
  const { role, binding, account } = runnerRbac(snapshot.ref, snapshot.policy.jobs);
  try {
    // The Role comes first and goes last, since it is what the sweep finds the others by.
    caches.runnerRoles.put(await kube.apply(rbacRoles, role));
    await Promise.all([kube.apply(roleBindings, binding), account && kube.apply(serviceAccounts, account)]);
  } catch (error) {
    if (!hasCode(error, 400, 403, 422)) throw error;
    throw new Setback(
      error.detail.includes("is being terminated")
        ? finding("ApplyJobSucceeded", "JobRejected", `No Job can run in a terminating namespace: ${error.detail}`)
        : finding("RunnerRBACReady", "RBACFailed", `The runner's RBAC was refused: ${error.detail}`),
    );
  }
}
