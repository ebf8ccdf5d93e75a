import { z } from "zod";
import { CLUSTER_NETWORK_INPUT, KUBERNETES_VERSION_INPUT } from "../contract.ts";
import type { TerraformObject } from "../kinds.ts";
import { defineKind } from "../kinds.ts";
import { apiEndpoint, commonSpec, commonStatus, FIXED_ENDPOINT, memberDefaults, mutableSpecFields } from "./common.ts";
import { between, freeForm, LIST_BY_NAME, nameRef, opt, stringMap, text, withRules } from "./fields.ts";

const clusterSpec = commonSpec.extend({
  identityRef: nameRef.describe("The TerraformClusterIdentity to run with."),
  controlPlaneEndpoint: opt(
    apiEndpoint,
    "Where the workload cluster's API server answers. Set it yourself, or leave it to the module.",
  ),
  ...mutableSpecFields,
  maxActiveJobs: opt(
    between(1),
    "How many Jobs the cluster and its members may run at once. Default: the manager's --cluster-max-active-jobs.",
  ),
  defaults: opt(
    memberDefaults,
    "Defaults for the cluster's control plane, machines and pools, never for the cluster itself.",
  ),
});

const clusterStatus = commonStatus.extend({
  exports: opt(
    freeForm.meta({ "x-kubernetes-map-type": "atomic" }),
    "The keys of the module's exports that hold nothing sensitive, as machines and pools get them.",
  ),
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
      .meta(LIST_BY_NAME),
    "Where machines can be placed.",
  ),
});

export type TerraformCluster = TerraformObject<z.infer<typeof clusterSpec>, z.infer<typeof clusterStatus>>;

export const clusterKind = defineKind({
  kind: "TerraformCluster",
  role: "cluster",
  description: "The shared infrastructure of a Cluster, made by a module. New inputs are applied again.",
  spec: withRules(clusterSpec, FIXED_ENDPOINT),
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
    cluster_network: CLUSTER_NETWORK_INPUT,
  },
});
