import { ADDON_GROUP, addonSets, addons, imageMaps } from "../api/addons.ts";
import { MANAGER_ACCOUNT } from "../api/keys.ts";
import { GROUP, identities, terraformPolicies } from "../api/kinds.ts";
import { machineTemplates } from "../api/schemas/machine.ts";
import { previews } from "../api/schemas/preview.ts";
import { stateStores } from "../api/schemas/state-store.ts";
import { CAPI_GROUP, clusters } from "../kinds/capi.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { type Manifest, RBAC_API } from "../kube/builtin.ts";

export const READ_VERBS = ["get", "list", "watch"];
export const WRITE_VERBS = ["create", "update", "patch", "delete"];

const ours = [...ADAPTERS.map(({ resource }) => resource.plural), identities.plural];
export const MEMBER_OWNERS = ADAPTERS.flatMap(({ owner }) => (owner === clusters ? [] : owner.plural));

/** RBAC has no pattern for a group, so these are the ones that Cluster API's contracts name. */
const COPIED_GROUPS = ["", "addons.", "bootstrap.", "controlplane.", "infrastructure.", "ipam.", "runtime."].map(
  (prefix) => prefix + CAPI_GROUP,
);

export function policyRule(group: string, resources: string[], verbs: string[]): object {
  return { apiGroups: [group], resources, verbs };
}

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
  const statusOf = (...plurals: string[]): string[] => plurals.map((plural) => `${plural}/status`);
  const rules = [
    // First, since the API server searches these rules for every name and verb of each runner's Role.
    policyRule("", ["secrets"], [...READ_VERBS, ...WRITE_VERBS]),
    policyRule(GROUP, ours, [...READ_VERBS, "patch"]),
    policyRule(GROUP, statusOf(...ours), ["patch"]),
    policyRule(GROUP, [machineTemplates.plural, terraformPolicies.plural, stateStores.plural], READ_VERBS),
    policyRule(GROUP, statusOf(machineTemplates.plural, terraformPolicies.plural, stateStores.plural), ["patch"]),
    policyRule(GROUP, [previews.plural], [...READ_VERBS, "delete"]),
    policyRule(GROUP, statusOf(previews.plural), ["patch"]),
    policyRule("", ["serviceaccounts/token"], ["create"]),
    policyRule(ADDON_GROUP, [addons.plural], [...READ_VERBS, ...WRITE_VERBS]),
    policyRule(ADDON_GROUP, [addonSets.plural], [...READ_VERBS, "patch"]),
    policyRule(ADDON_GROUP, [imageMaps.plural], READ_VERBS),
    policyRule(ADDON_GROUP, statusOf(addons.plural, addonSets.plural, imageMaps.plural), ["patch"]),
    policyRule(CAPI_GROUP, ["clusters"], READ_VERBS),
    policyRule(CAPI_GROUP, MEMBER_OWNERS, [...READ_VERBS, "patch"]),
    // For the store's copies of a cluster's objects.
    { apiGroups: COPIED_GROUPS, resources: ["*"], verbs: ["get", "list"] },
    policyRule("apiextensions.k8s.io", ["customresourcedefinitions"], ["list"]),
    policyRule("", ["serviceaccounts"], [...READ_VERBS, "create", "patch", "delete"]),
    policyRule("", ["configmaps", "pods", "events"], READ_VERBS),
    policyRule("", ["namespaces"], [...READ_VERBS, "patch"]),
    policyRule("batch", ["jobs"], [...READ_VERBS, "create", "patch", "delete"]),
    policyRule("coordination.k8s.io", ["leases"], [...READ_VERBS, ...WRITE_VERBS]),
    policyRule("authentication.k8s.io", ["tokenreviews"], ["create"]),
    policyRule("authorization.k8s.io", ["subjectaccessreviews"], ["create"]),
    policyRule("events.k8s.io", ["events"], ["create"]),
    policyRule("rbac.authorization.k8s.io", ["roles", "rolebindings"], [...READ_VERBS, "create", "patch", "delete"]),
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
