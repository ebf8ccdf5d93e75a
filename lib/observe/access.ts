import { LABEL } from "../api/keys.ts";
import type { JobPolicy } from "../api/schemas/jobs.ts";
import { type Finding, finding } from "../catalog/conditions.ts";
import { secrets } from "../kube/builtin.ts";
import { judgeIdentity } from "../workspace/decide/identity.ts";
import type { Policy } from "../workspace/inputs/effective-spec.ts";
import { mirrorName, runnerName } from "../workspace/resources/names.ts";
import type { Access } from "../workspace/snapshot.ts";
import { readOrConfirm, type View } from "./context.ts";

async function rbacFinding(view: View, { serviceAccountName: name }: JobPolicy): Promise<Finding> {
  const { caches } = view.manager;
  const { namespace } = view.ref;
  if (name && !(await readOrConfirm(view, caches.optedInAccounts, { namespace, name }, LABEL.runner))) {
    const message = `The ServiceAccount ${name} does not exist or lacks the label ${LABEL.runner}=true. Mend that, or drop jobs.serviceAccountName.`;
    return finding("RunnerRBACReady", "ServiceAccountNotOptedIn", message);
  }
  return caches.runnerRoles.get({ namespace, name: runnerName(view.ref) })
    ? finding("RunnerRBACReady", "RBACReady", "Jobs can reach this object's state and nothing else.")
    : finding("RunnerRBACReady", "RBACPending", "The runner's Role is created before the next Job.");
}

/** Without the label, jobs.env would hand a module any Secret of the namespace. */
async function vetEnv(view: View, jobs: JobPolicy): Promise<{ env?: JobPolicy["env"]; problem?: Finding }> {
  const env: JobPolicy["env"] = [];
  for (const variable of jobs.env ?? []) {
    const { name, optional } = variable.valueFrom?.secretKeyRef ?? {};
    const key = { namespace: view.ref.namespace, name };
    if (!name || (await readOrConfirm(view, view.manager.caches.variableSecrets, key, LABEL.variables)))
      env.push(variable);
    // One that exists and may not be read is not absent.
    else if (!optional || (await view.manager.kube.get(secrets, { ...key, name }, { metadataOnly: true }))) {
      const message = `The Secret ${name} in jobs.env does not exist or lacks the label ${LABEL.variables}=true.`;
      return { problem: finding("DependenciesReady", "VariablesSourceNotFound", message) };
    }
  }
  return { env };
}

/** What the object's Jobs may use, and its policy without what they may not. */
export async function observeAccess(view: View, policy: Policy): Promise<{ access: Access; policy: Policy }> {
  const { caches } = view.manager;
  const { namespace } = view.ref;
  const name = policy.identity;
  const identity = await readOrConfirm(view, caches.identities, { name });
  const home = await readOrConfirm(view, caches.namespaces, { name: namespace });
  const mirrored =
    name && identity?.spec?.secretRef
      ? view.read.get(caches.ownSecrets, { namespace, name: mirrorName(name) })
      : identity;
  const { env, problem } = await vetEnv(view, policy.jobs);
  return {
    policy: { ...policy, jobs: { ...policy.jobs, env } },
    access: {
      identity: judgeIdentity(name, identity, home?.metadata),
      mirror: mirrored
        ? finding("CredentialsMirrored", "Mirrored", "Jobs have whatever credentials the identity holds.")
        : finding(
            "CredentialsMirrored",
            "MirrorPending",
            "The identity's Secret is copied here once the identity may be used.",
          ),
      rbac: await rbacFinding(view, policy.jobs),
      env: problem,
    },
  };
}
