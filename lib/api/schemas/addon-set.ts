import { z } from "zod";
import { addonTemplateSpec } from "./addon.ts";
import { conditions, count, opt, strictSelector, withRules } from "./fields.ts";

export const MAX_LISTED_CLUSTERS = 100;

export const addonSetSpec = z.object({
  clusterSelector: withRules(strictSelector, [
    "has(self.matchLabels) || has(self.matchExpressions)",
    "clusterSelector: {} is ambiguous; write matchLabels: {} to select every Cluster",
  ]).describe("The Clusters, in the same namespace, that get the add-on."),
  template: z
    .object({ spec: addonTemplateSpec.describe("The spec of each KubernetesApply, without clusterName.") })
    .describe("The add-on."),
  maxUpdate: opt(
    withRules(z.union([z.int(), z.string().max(4)]), [
      "type(self) == int ? self >= 1 : self.matches('^(100|[1-9][0-9]?)%$')",
      "maxUpdate is a number of clusters from 1, or a percentage such as 25%",
    ]).meta({ "x-kubernetes-int-or-string": true }),
    "How many clusters get a change at once. A percentage is rounded down, to at least 1. Default 25%.",
  ),
  deletionPolicy: opt(
    z.enum(["Retain", "Remove"]),
    "What becomes of the add-on when its Cluster stops matching, or the set is deleted. Default Retain.",
  ),
});

export const addonSetStatus = z.object({
  observedGeneration: opt(count, "The generation that was last reconciled."),
  conditions,
  matchingClusters: opt(count, "The Clusters that the selector matches."),
  upToDateClusters: opt(count, "Those of them that have been given the current template, sources and images."),
  readyClusters: opt(count, "Those of them that are up to date and ready."),
  pendingClusters: opt(
    z
      .array(
        z.object({
          name: z.string().describe("The Cluster."),
          addon: opt(z.string(), "Its KubernetesApply, if it has one yet."),
          upToDate: z.boolean().describe("Whether it has been given the change."),
          reason: z.string().describe("Why it is not ready: usually the reason of the add-on's Ready."),
        }),
      )
      .max(MAX_LISTED_CLUSTERS),
    "The first of those that are not up to date and ready. What holds up the rollout comes first.",
  ),
  retainedClusters: opt(
    z.array(z.string()).max(MAX_LISTED_CLUSTERS),
    "The first of the Clusters that no longer match, and still have the add-on.",
  ),
});
