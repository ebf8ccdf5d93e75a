import type { JobPolicy } from "../../api/schemas/jobs.ts";
import type { RbacRole, RoleBinding, ServiceAccount } from "../../kube/builtin.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import {
  lockName,
  MAX_PARTS,
  ownedMeta,
  partName,
  planName,
  runnerName,
  stagingName,
  stateName,
  type WorkspaceRef,
} from "./names.ts";

export function runnerSecretNames(ref: WorkspaceRef): string[] {
  const parts = (head: string): string[] => Array.from({ length: MAX_PARTS }, (_, index) => partName(head, index));
  return [...parts(stateName(ref)), ...parts(stagingName(ref)), planName(ref)];
}

export interface JobRbac {
  role: RbacRole;
  binding: RoleBinding;
  account?: ServiceAccount;
}

/** A Role with these rules, bound to a new account of the same name unless the Job's policy names one. */
export function jobRbac(metadata: ObjectMeta, rules: RbacRole["rules"], jobs: JobPolicy = {}): JobRbac {
  const { name, namespace } = metadata;
  return {
    role: { metadata, rules },
    binding: {
      metadata,
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
      subjects: [{ kind: "ServiceAccount", namespace, name: jobs.serviceAccountName ?? name }],
    },
    account: jobs.serviceAccountName
      ? undefined
      : { metadata: { ...metadata, annotations: { ...jobs.serviceAccountAnnotations, ...metadata.annotations } } },
  };
}

/** What a module can reach with its pod's token. There is no `list`, which names cannot restrict. */
export function runnerRbac(ref: WorkspaceRef, jobs: JobPolicy): JobRbac {
  const verbs = ["get", "create", "update", "patch"];
  const rules = [
    { apiGroups: [""], resources: ["secrets"], resourceNames: runnerSecretNames(ref), verbs: [...verbs, "delete"] },
    { apiGroups: ["coordination.k8s.io"], resources: ["leases"], resourceNames: [lockName(ref)], verbs },
    { apiGroups: ["events.k8s.io"], resources: ["events"], verbs: ["create"] },
  ];
  return jobRbac(ownedMeta(ref, runnerName(ref)), rules, jobs);
}
