import { z } from "zod";
import { applyPolicy, commonSpec, commonStatus, deletionPolicy, driftAction, driftSchedule } from "./common.ts";
import { between, nameRef, opt, type Rule, stringMap, text } from "./fields.ts";
import { jobPolicy } from "./jobs.ts";

export const clusterDefaults = z.object({
  identityRef: opt(nameRef, "Their identity. Default: the cluster's own."),
  jobs: opt(jobPolicy, "How their Jobs run. env merges by name and imagePullSecrets add up."),
  drift: opt(driftSchedule, "Their drift checks."),
  deletionPolicy: opt(deletionPolicy, "Their deletion policy."),
});

export const clusterSpec = commonSpec.extend({
  identityRef: nameRef.describe("The TerraformClusterIdentity to run with."),
  controlPlaneEndpoint: opt(
    z.object({
      host: opt(z.string().max(512), "The API server's name or address."),
      port: opt(between(0, 65535), "The API server's port."),
    }),
    "Where the workload cluster's API server answers. Set it yourself, or leave it to the module.",
  ),
  applyPolicy: opt(applyPolicy, "Manual makes every change wait for approval. Default Automatic."),
  drift: opt(driftSchedule.extend({ action: driftAction }), "Drift checks."),
  defaults: opt(clusterDefaults, "Defaults for the cluster's machines and pools, never for the cluster itself."),
});

export const clusterRules: Rule[] = [
  [
    "oldSelf.?controlPlaneEndpoint.?host.orValue('') == '' || (has(self.controlPlaneEndpoint) && self.controlPlaneEndpoint == oldSelf.controlPlaneEndpoint)",
    "controlPlaneEndpoint cannot change once it has a host; keep it, or create a new cluster",
  ],
];

export const clusterStatus = commonStatus.extend({
  failureDomains: opt(
    z
      .array(
        z.object({
          name: text(256).describe("The domain's name."),
          controlPlane: opt(z.boolean(), "Whether it suits control plane machines."),
          attributes: opt(stringMap, "What the module says about it."),
        }),
      )
      .max(100)
      .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] }),
    "Where machines can be placed.",
  ),
});
