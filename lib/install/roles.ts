import { ADDON_GROUP, addonSets, addons, imageMaps } from "../api/addons.ts";
import { GROUP, identities, terraformPolicies } from "../api/kinds.ts";
import { noBootstraps, noBootstrapTemplates } from "../api/schemas/no-bootstrap.ts";
import { previews } from "../api/schemas/preview.ts";
import { stateStores } from "../api/schemas/state-store.ts";
import { CAPI_GROUP } from "../kinds/capi.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { type Manifest, RBAC_API } from "../kube/builtin.ts";
import { MEMBER_OWNERS, policyRule, READ_VERBS, WRITE_VERBS } from "./manager-rbac.ts";

const ADDON_KINDS = [addons.plural, addonSets.plural, imageMaps.plural];
const plurals = ADAPTERS.map(({ resource }) => resource.plural);
const namespaced = [
  ...ADAPTERS.flatMap(({ resource, template }) => [resource.plural, template.resource.plural]),
  noBootstraps.plural,
  noBootstrapTemplates.plural,
];

export function clusterRole(name: string, rules: object[], labels?: Record<string, string>): Manifest {
  return { apiVersion: RBAC_API, kind: "ClusterRole", metadata: { name: `captf-${name}`, labels }, rules };
}

/** What Cluster API's own controllers do with CAPTF's kinds. */
export function capiRole(approve: boolean): Manifest {
  const rules = [
    policyRule(GROUP, namespaced, [...READ_VERBS, ...WRITE_VERBS]),
    ...(approve ? [policyRule(GROUP, plurals, ["approve"])] : []),
  ];
  return clusterRole("capi", rules, { "cluster.x-k8s.io/aggregate-to-manager": "true" });
}

/** None reads a Secret. None is aggregated into `edit`, since whoever creates an object runs a module with its credentials. */
export function userRoles(): Manifest[] {
  const viewing = [
    policyRule(GROUP, [...namespaced, identities.plural, terraformPolicies.plural, stateStores.plural], READ_VERBS),
    policyRule(CAPI_GROUP, ["clusters", ...MEMBER_OWNERS], READ_VERBS),
    policyRule(ADDON_GROUP, ADDON_KINDS, READ_VERBS),
    policyRule("batch", ["jobs"], READ_VERBS),
    policyRule("", ["pods", "events"], READ_VERBS),
    policyRule("", ["pods/log"], ["get"]),
  ];
  const auditing = policyRule("events.k8s.io", ["events"], ["create"]);
  const previewing = [
    policyRule(GROUP, [previews.plural], [...READ_VERBS, "create", "delete"]),
    policyRule(CAPI_GROUP, ["clusterclasses"], ["get", "list"]),
    policyRule("", ["configmaps"], ["get"]),
  ];
  return [
    clusterRole("viewer", viewing),
    clusterRole("previewer", [
      policyRule(GROUP, namespaced, ["get", "list"]),
      policyRule(CAPI_GROUP, ["clusters", "machinepools"], ["get", "list"]),
      ...previewing,
    ]),
    clusterRole("editor", [
      ...viewing,
      ...previewing,
      auditing,
      policyRule(GROUP, namespaced, WRITE_VERBS),
      policyRule(CAPI_GROUP, ["clusters"], ["patch"]),
      policyRule(ADDON_GROUP, [...ADDON_KINDS, `${imageMaps.plural}/status`], WRITE_VERBS),
      policyRule("batch", ["jobs"], ["delete"]),
    ]),
    clusterRole("approver", [
      ...viewing,
      auditing,
      policyRule(GROUP, plurals, ["patch", "approve"]),
      policyRule(GROUP, [previews.plural], READ_VERBS),
    ]),
  ];
}
