import { LABEL } from "../api/keys.ts";
import type { JobPolicy } from "../api/schemas/jobs.ts";
import { type Condition, newCondition } from "../catalog/conditions.ts";
import { secrets } from "../kube/builtin.ts";
import { identityCondition } from "../workspace/decide/identity.ts";
import type { EffectiveSpec } from "../workspace/inputs/effective-spec.ts";
import { mirrorName, runnerName } from "../workspace/resources/names.ts";
import type { Access } from "../workspace/snapshot.ts";
import { type ObserveContext, readOrConfirm } from "./context.ts";

async function rbacCondition(context: ObserveContext, { serviceAccountName: name }: JobPolicy): Promise<Condition> {
  const { caches } = context.manager;
  const { namespace } = context.ref;
  if (name && !(await readOrConfirm(context, caches.optedInAccounts, { namespace, name }, LABEL.runner))) {
    const message = `The ServiceAccount ${name} does not exist or lacks the label ${LABEL.runner}=true. Fix that, or remove jobs.serviceAccountName.`;
    return newCondition("RunnerRBACReady", "ServiceAccountNotOptedIn", message);
  }
  return caches.runnerRoles.get({ namespace, name: runnerName(context.ref) })
    ? newCondition("RunnerRBACReady", "RBACReady", "Jobs can reach this object's state and nothing else.")
    : newCondition("RunnerRBACReady", "RBACPending", "The runner's Role is created before the next Job.");
}

/** Without the label, jobs.env would hand a module any Secret of the namespace. */
async function allowedEnv(
  context: ObserveContext,
  jobs: JobPolicy,
): Promise<{ env?: JobPolicy["env"]; problem?: Condition }> {
  const env: JobPolicy["env"] = [];
  for (const variable of jobs.env ?? []) {
    const { name, optional } = variable.valueFrom?.secretKeyRef ?? {};
    const key = { namespace: context.ref.namespace, name };
    if (!name || (await readOrConfirm(context, context.manager.caches.variableSecrets, key, LABEL.variables)))
      env.push(variable);
    // One that exists and may not be read is not absent.
    else if (!optional || (await context.manager.kube.get(secrets, { ...key, name }, { metadataOnly: true }))) {
      const message = `The Secret ${name} in jobs.env does not exist or lacks the label ${LABEL.variables}=true.`;
      return { problem: newCondition("DependenciesReady", "VariablesSourceNotFound", message) };
    }
  }
  return { env };
}

/** What the object's Jobs may use, and its settings without what they may not. */
export async function observeAccess(
  context: ObserveContext,
  effective: EffectiveSpec,
): Promise<{ access: Access; effective: EffectiveSpec }> {
  const { caches } = context.manager;
  const { namespace } = context.ref;
  const name = effective.identity;
  const identity = await readOrConfirm(context, caches.identities, { name });
  const home = await readOrConfirm(context, caches.namespaces, { name: namespace });
  const mirrored =
    name && identity?.spec?.secretRef
      ? context.read.get(caches.sharedSecrets, { namespace, name: mirrorName(name) })
      : identity;
  const { env, problem } = await allowedEnv(context, effective.jobs);
  return {
    effective: { ...effective, jobs: { ...effective.jobs, env } },
    access: {
      identity: identityCondition(name, identity, home?.metadata),
      mirror: mirrored
        ? newCondition("CredentialsMirrored", "Mirrored", "Jobs get the identity's credentials, if it has any.")
        : newCondition(
            "CredentialsMirrored",
            "MirrorPending",
            "The identity's Secret is copied here once the identity may be used.",
          ),
      rbac: await rbacCondition(context, effective.jobs),
      env: problem,
    },
  };
}
