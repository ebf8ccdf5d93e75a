import type { JobPolicy } from "../../api/schemas/jobs.ts";
import type { RbacRole, RoleBinding, ServiceAccount } from "../../kube/builtin.ts";
import {
  lockName,
  MAX_PARTS,
  type Owner,
  ownedMeta,
  partName,
  planName,
  type Ref,
  runnerName,
  stagingName,
  stateName,
} from "./names.ts";

export function runnerSecretNames(ref: Ref): string[] {
  const parts = (head: string): string[] => Array.from({ length: MAX_PARTS }, (_, index) => partName(head, index));
  return [...parts(stateName(ref)), ...parts(stagingName(ref)), planName(ref)];
}

/** What a module can reach with its pod's token. There is no `list`, which names cannot restrict. */
export function runnerRbac(
  owner: Owner,
  jobs: JobPolicy,
): { role: RbacRole; binding: RoleBinding; account?: ServiceAccount } {
  const name = runnerName(owner);
  const metadata = ownedMeta(owner, name);
  const verbs = ["get", "create", "update", "patch"];
  return {
    role: {
      metadata,
      rules: [
        {
          apiGroups: [""],
          resources: ["secrets"],
          resourceNames: runnerSecretNames(owner),
          verbs: [...verbs, "delete"],
        },
        { apiGroups: ["coordination.k8s.io"], resources: ["leases"], resourceNames: [lockName(owner)], verbs },
        { apiGroups: ["events.k8s.io"], resources: ["events"], verbs: ["create"] },
      ],
    },
    binding: {
      metadata,
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
      subjects: [{ kind: "ServiceAccount", namespace: owner.namespace, name: jobs.serviceAccountName ?? name }],
    },
    account: jobs.serviceAccountName
      ? undefined
      : { metadata: ownedMeta(owner, name, { annotations: jobs.serviceAccountAnnotations }) },
  };
}
