import { ADDON_GROUP, addons, imageMaps } from "../api/addons.ts";
import { GROUP, identities } from "../api/kinds.ts";
import { CAPI_GROUP } from "../kinds/capi.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { type Manifest, RBAC_API } from "../kube/builtin.ts";
import { MEMBER_OWNERS, READ, rule, WRITE } from "./manager-rbac.ts";

const ADDON_KINDS = [addons.plural, imageMaps.plural];
const plurals = ADAPTERS.map(({ resource }) => resource.plural);
const namespaced = ADAPTERS.flatMap(({ resource, template }) => [resource.plural, template.resource.plural]);

export function clusterRole(name: string, rules: object[], labels?: Record<string, string>): Manifest {
  return { apiVersion: RBAC_API, kind: "ClusterRole", metadata: { name: `captf-${name}`, labels }, rules };
}

/** What Cluster API's own controllers do with CAPTF's kinds. */
export function capiRole(approve: boolean): Manifest {
  const rules = [rule(GROUP, namespaced, [...READ, ...WRITE]), ...(approve ? [rule(GROUP, plurals, ["approve"])] : [])];
  return clusterRole("capi", rules, { "cluster.x-k8s.io/aggregate-to-manager": "true" });
}

/** None reads a Secret. None is aggregated into `edit`, since whoever creates an object runs a module with its credentials. */
export function userRoles(): Manifest[] {
  const viewing = [
    rule(GROUP, [...namespaced, identities.plural], READ),
    rule(CAPI_GROUP, ["clusters", ...MEMBER_OWNERS], READ),
    rule(ADDON_GROUP, ADDON_KINDS, READ),
    rule("batch", ["jobs"], READ),
    rule("", ["pods", "events"], READ),
    rule("", ["pods/log"], ["get"]),
  ];
  const auditing = rule("events.k8s.io", ["events"], ["create"]);
  return [
    clusterRole("viewer", viewing),
    clusterRole("editor", [
      ...viewing,
      auditing,
      rule(GROUP, namespaced, WRITE),
      rule(CAPI_GROUP, ["clusters"], ["patch"]),
      rule(ADDON_GROUP, [...ADDON_KINDS, `${imageMaps.plural}/status`], WRITE),
      rule("batch", ["jobs"], ["delete"]),
    ]),
    clusterRole("approver", [...viewing, auditing, rule(GROUP, plurals, ["patch", "approve"])]),
  ];
}
