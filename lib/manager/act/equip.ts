import { rbacRoles, roleBindings, secrets, serviceAccounts } from "../../api/builtin.ts";
import { finding } from "../../catalog/conditions.ts";
import { secretMissing } from "../../core/identity.ts";
import { runnerRbac } from "../../core/runner-rbac.ts";
import { hasCode, messageOf } from "../../kube/errors.ts";
import { syncMirror } from "../mirror.ts";
import type { Observation } from "../observe/index.ts";
import { Setback } from "./writes.ts";

/** Copies the identity's Secret afresh, and returns the copy's name. An identity may have no Secret. */
export async function equipCredentials({ manager, snapshot }: Observation): Promise<string | undefined> {
  const name = snapshot.policy.identity ?? "";
  const identity = manager.caches.identities.get({ name });
  if (!identity) throw new Error(`the identity ${name} has just been deleted`);
  if (!identity.spec?.secretRef) return undefined;
  const source = await manager.kube.get(secrets, identity.spec.secretRef);
  if (!source) throw new Setback(secretMissing(name));
  return syncMirror(manager, name, source, snapshot).catch((error) => {
    if (hasCode(error, 409)) throw error;
    throw new Setback(
      finding("CredentialsMirrored", "MirrorFailed", `The credentials cannot be copied: ${messageOf(error)}`),
    );
  });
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
