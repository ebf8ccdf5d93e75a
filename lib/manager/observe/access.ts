import { LABEL } from "../../api/keys.ts";
import type { JobPolicy } from "../../api/schemas/jobs.ts";
import { type Finding, finding } from "../../catalog/conditions.ts";
import { judgeIdentity } from "../../core/identity.ts";
import { mirrorName, runnerName } from "../../core/names.ts";
import type { Policy } from "../../core/policy.ts";
import type { Access } from "../../core/snapshot.ts";
import type { View } from "./view.ts";

function rbacFinding({ manager: { caches }, read, ref }: View, { serviceAccountName: name }: JobPolicy): Finding {
  const { namespace } = ref;
  if (name && !read.get(caches.optedInAccounts, { namespace, name })) {
    const message = `The ServiceAccount ${name} does not exist or lacks the label ${LABEL.runner}=true. Mend that, or drop jobs.serviceAccountName.`;
    return finding("RunnerRBACReady", "ServiceAccountNotOptedIn", message);
  }
  return caches.runnerRoles.get({ namespace, name: runnerName(ref) })
    ? finding("RunnerRBACReady", "RBACReady", "Jobs can reach this object's state and nothing else.")
    : finding("RunnerRBACReady", "RBACPending", "The runner's Role is created before the next Job.");
}

/** Without the label, jobs.env would hand a module any Secret of the namespace. */
function vetEnv({ manager, read, ref }: View, { env }: JobPolicy): { env: JobPolicy["env"]; problem?: Finding } {
  const barred = (env ?? []).filter(({ valueFrom }) => {
    const name = valueFrom?.secretKeyRef?.name;
    return name && !read.get(manager.caches.variableSecrets, { namespace: ref.namespace, name });
  });
  const needed = barred.map(({ valueFrom }) => valueFrom?.secretKeyRef).find((secret) => !secret?.optional);
  const message = `The Secret ${needed?.name} in jobs.env does not exist or lacks the label ${LABEL.variables}=true.`;
  return {
    env: env?.filter((variable) => !barred.includes(variable)),
    problem: needed && finding("DependenciesReady", "VariablesSourceNotFound", message),
  };
}

/** What the object's Jobs may use, and its policy without what they may not. */
export function observeAccess(view: View, policy: Policy): { access: Access; policy: Policy } {
  const {
    manager: { caches },
    read,
    ref: { namespace },
  } = view;
  const name = policy.identity;
  const identity = name ? read.get(caches.identities, { name }) : undefined;
  const mirrored =
    name && (identity?.spec?.secretRef ? read.get(caches.ownSecrets, { namespace, name: mirrorName(name) }) : identity);
  const { env, problem } = vetEnv(view, policy.jobs);
  return {
    policy: { ...policy, jobs: { ...policy.jobs, env } },
    access: {
      identity: judgeIdentity(name, identity, read.get(caches.namespaces, { name: namespace })?.metadata),
      mirror: mirrored
        ? finding("CredentialsMirrored", "Mirrored", "Jobs have whatever credentials the identity holds.")
        : finding(
            "CredentialsMirrored",
            "MirrorPending",
            "The identity's Secret is copied here once the identity may be used.",
          ),
      rbac: rbacFinding(view, policy.jobs),
      env: problem,
    },
  };
}
