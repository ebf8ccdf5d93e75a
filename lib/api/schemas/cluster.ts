import { z } from "zod";
import { KUBERNETES_VERSION_INPUT } from "../contract.ts";
import type { TerraformObject } from "../kinds.ts";
import { defineKind } from "../kinds.ts";
import { applyPolicy, commonSpec, commonStatus, driftAction, driftSchedule, memberDefaults } from "./common.ts";
import { between, type CelRule, nameRef, opt, stringMap, text, withRules } from "./fields.ts";

const clusterSpec = commonSpec.extend({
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
  defaults: opt(memberDefaults, "Defaults for the cluster's machines and pools, never for the cluster itself."),
});

const clusterRules: CelRule[] = [
  [
    "oldSelf.?controlPlaneEndpoint.?host.orValue('') == '' || (has(self.controlPlaneEndpoint) && self.controlPlaneEndpoint == oldSelf.controlPlaneEndpoint)",
    "controlPlaneEndpoint cannot change once it has a host; keep it, or create a new cluster",
  ],
];

const clusterStatus = commonStatus.extend({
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

export type TerraformCluster = TerraformObject<z.infer<typeof clusterSpec>, z.infer<typeof clusterStatus>>;

export const clusterKind = defineKind({
  kind: "TerraformCluster",
  code: "c",
  role: "cluster",
  description: "The shared infrastructure of a Cluster, made by a module. New inputs are applied again.",
  spec: withRules(clusterSpec, ...clusterRules),
  status: clusterStatus,
  // A ClusterClass may patch the identity in, so the template need not name one.
  template: { spec: clusterSpec.extend({ identityRef: opt(clusterSpec.shape.identityRef, "The identity.") }) },
  column: { name: "Endpoint", type: "string", jsonPath: ".spec.controlPlaneEndpoint.host" },
  inputs: {
    control_plane_endpoint: [
      "object({ host = string, port = number })",
      "Null if this module is to make the endpoint.",
    ],
    kubernetes_version: KUBERNETES_VERSION_INPUT,
    control_plane_initialized: ["bool", "Whether the control plane has come up."],
    cluster_network: [
      "object({ pods = list(string), services = list(string), service_domain = string, api_server_port = number })",
      "The Cluster's spec.clusterNetwork, or null.",
    ],
  },
});
