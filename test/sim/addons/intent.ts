import { ADDON } from "../../../lib/api/addons.ts";
import { ANNOTATION } from "../../../lib/api/keys.ts";

// What the objects of the management cluster ask for, read apart from the code under test.

export const isPaused = (object) =>
  Boolean(object?.spec.paused) || object?.metadata.annotations?.[ANNOTATION.paused] !== undefined;
export const isGoing = (object) => !object || object.metadata.deletionTimestamp !== undefined;
export const setOf = ({ metadata }) => metadata.labels?.[ADDON.set];
export const revisionOf = ({ metadata }) => metadata.annotations?.[ADDON.revision];
export const switchOf = ({ spec }) => spec.disableSource?.configMap.name;
export const isOff = (configMap) => configMap?.data.off === "true";

export const selects = (set, cluster) =>
  !isGoing(set) && !isGoing(cluster) && cluster.metadata.labels.tier === set.spec.clusterSelector.matchLabels.tier;

/** Whether an entry of `dependsOn` stands for the add-on. */
export const isNamed = (addon, name) => addon.metadata.name === name || setOf(addon) === name;
export const dependsOn = (addon, other) => addon.spec.dependsOn?.some(({ name }) => isNamed(other, name)) ?? false;

/** The reason of Ready, unless that is about an earlier spec. */
export function readiness({ metadata, status }) {
  if (status?.observedGeneration !== metadata.generation) return undefined;
  return status.conditions.find(({ type }) => type === "Ready").reason;
}

/** It is ready or disabled, with the sources that its set has given it. */
export const isDone = (addon) =>
  ["Ready", "Disabled"].includes(readiness(addon)) && addon.status.revision === revisionOf(addon);
