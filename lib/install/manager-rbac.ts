import { ADDON_GROUP, addons, imageMaps } from "../api/addons.ts";
import { MANAGER_ACCOUNT } from "../api/keys.ts";
import { GROUP, identities } from "../api/kinds.ts";
import { machineTemplates } from "../api/schemas/machine.ts";
import { CAPI_GROUP, clusters } from "../kinds/capi.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { type Manifest, RBAC_API } from "../kube/builtin.ts";

export const READ = ["get", "list", "watch"];
export const WRITE = ["create", "update", "patch", "delete"];

const ours = [...ADAPTERS.map(({ resource }) => resource.plural), identities.plural];
export const MEMBER_OWNERS = ADAPTERS.flatMap(({ owner }) => (owner === clusters ? [] : owner.plural));

export const rule = (group: string, resources: string[], verbs: string[]): object => ({
  apiGroups: [group],
  resources,
  verbs,
});

/** Gives an account the ClusterRole of its own name. */
export function bindingOf(account: { namespace: string; name: string }): Manifest {
  return {
    apiVersion: RBAC_API,
    kind: "ClusterRoleBinding",
    metadata: { name: account.name },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: account.name },
    subjects: [{ kind: "ServiceAccount", ...account }],
  };
}

/** The manager's account and rights. It holds all that it grants to runners, so it needs no `escalate`. */
export function managerRbac(): Manifest[] {
  const metadata = { name: MANAGER_ACCOUNT.name };
  const rules = [
    rule(GROUP, ours, [...READ, "patch"]),
    rule(
      GROUP,
      ours.map((plural) => `${plural}/status`),
      ["patch"],
    ),
    rule(GROUP, [machineTemplates.plural], READ),
    rule(GROUP, [`${machineTemplates.plural}/status`], ["patch"]),
    rule(ADDON_GROUP, [addons.plural], [...READ, "patch"]),
    rule(ADDON_GROUP, [imageMaps.plural], READ),
    rule(ADDON_GROUP, [`${addons.plural}/status`, `${imageMaps.plural}/status`], ["patch"]),
    rule(CAPI_GROUP, ["clusters"], READ),
    rule(CAPI_GROUP, MEMBER_OWNERS, [...READ, "patch"]),
    rule("", ["secrets"], [...READ, ...WRITE]),
    rule("", ["serviceaccounts"], [...READ, "create", "patch", "delete"]),
    rule("", ["configmaps", "pods", "events"], READ),
    rule("", ["namespaces"], [...READ, "patch"]),
    rule("batch", ["jobs"], [...READ, "create", "delete"]),
    rule("coordination.k8s.io", ["leases"], [...READ, ...WRITE]),
    rule("authentication.k8s.io", ["tokenreviews"], ["create"]),
    rule("authorization.k8s.io", ["subjectaccessreviews"], ["create"]),
    rule("events.k8s.io", ["events"], ["create"]),
    rule("rbac.authorization.k8s.io", ["roles", "rolebindings"], [...READ, "create", "patch", "delete"]),
  ];
  return [
    {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: MANAGER_ACCOUNT.namespace, labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
    },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: MANAGER_ACCOUNT },
    { apiVersion: RBAC_API, kind: "ClusterRole", metadata, rules },
    bindingOf(MANAGER_ACCOUNT),
  ];
}
