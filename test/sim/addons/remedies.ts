import { ADDON } from "../../../lib/api/addons.ts";
import { CLUSTERS, contentOf, editSpec, flipSwitch, pause, writeSource } from "./actions.ts";
import { dependsOn, isGoing, isOff, readiness, selects, setOf, switchOf } from "./intent.ts";
import { CRASHING, REFUSED, sourceOf } from "./manifests.ts";
import { ADDONS, SETS } from "./site.ts";

const isBroken = (value) => [REFUSED, CRASHING].some((bad) => JSON.stringify(value).includes(bad));

export const isKeptBySet = (site, addon) =>
  selects(site.get(SETS, setOf(addon) ?? ""), site.get("clusters", addon.spec.clusterName));

export const isWanted = (site, addon) => !isGoing(addon) && !isOff(site.get("configmaps", switchOf(addon) ?? ""));

function fixInputs(world, plural, { metadata }, spec) {
  const { site } = world;
  const name = metadata.labels?.[ADDON.set] ?? metadata.name;
  if (isBroken(spec)) editSpec(world, plural, metadata.name, (old) => ({ ...old, ...contentOf(world, { name }) }));
  const source = site.get("configmaps", name);
  if (sourceOf(spec) && (!source || isBroken(source))) writeSource(world, { name, parts: [], value: "0" });
  if (site.get("configmaps", `${name}-switch`)?.data.off === "maybe") flipSwitch(world, { name, off: "false" });
}

/** As a user does: resumes everything, and fixes what cannot be applied. */
export function fixManifests(world) {
  const { site } = world;
  for (const plural of ["clusters", SETS, ADDONS])
    for (const { metadata } of site.api.list(plural)) pause(world, { plural, name: metadata.name, on: false });
  for (const set of site.api.list(SETS)) fixInputs(world, SETS, set, set.spec.template.spec);
  for (const addon of site.api.list(ADDONS)) {
    if (isKeptBySet(site, addon)) continue;
    // No rollout is going to reach it.
    site.patch(ADDONS, addon.metadata.name, { metadata: { annotations: { [ADDON.revision]: null } } });
    fixInputs(world, ADDONS, site.get(ADDONS, addon.metadata.name), addon.spec);
    if (!site.get("clusters", addon.spec.clusterName)) site.remove(ADDONS, addon.metadata.name);
  }
}

/** As a user does: drops each dependency that will never be ready, or that keeps a removal waiting. */
export function dropUnmetDependencies(world) {
  const { site } = world;
  for (const siblings of CLUSTERS.map((cluster) => site.addonsOf(cluster)))
    for (const addon of siblings) {
      if (!addon.spec.dependsOn || !isWanted(site, addon)) continue;
      const met = siblings.some((other) => dependsOn(addon, other) && isWanted(site, other));
      if (met && readiness(addon) !== "DependencyCycle") continue;
      const [plural, name] = isKeptBySet(site, addon) ? [SETS, setOf(addon)] : [ADDONS, addon.metadata.name];
      editSpec(world, plural, name, (spec) => ({ ...spec, dependsOn: undefined }));
    }
}
