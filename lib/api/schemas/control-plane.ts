import { z } from "zod";
import { CLUSTER_NETWORK_INPUT } from "../contract.ts";
import type { TerraformObject } from "../kinds.ts";
import { defineKind } from "../kinds.ts";
import { apiEndpoint, commonSpec, commonStatus, FIXED_ENDPOINT, mutableSpecFields } from "./common.ts";
import { opt, text, time, withRules } from "./fields.ts";

export const KUBERNETES_VERSION = /^v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,6}))?(?:[-+][\w.+-]{1,200})?$/;

const templateSpec = commonSpec.extend(mutableSpecFields);

const spec = templateSpec.extend({
  version: withRules(text(256), [
    "self.matches('^v[0-9]{1,4}[.][0-9]{1,4}[.][0-9]{1,6}([-+][a-zA-Z0-9.+-]{1,200})?$')",
    "version is not a Kubernetes version; write it as v1.34.0",
  ]).describe("The version of Kubernetes. Under a ClusterClass, Cluster API sets it."),
  controlPlaneEndpoint: opt(apiEndpoint, "Where the API server answers, from the module."),
});

const status = commonStatus.extend({
  initialization: opt(
    commonStatus.shape.initialization.unwrap().extend({
      controlPlaneInitialized: opt(z.boolean(), "The control plane is provisioned, and its kubeconfig is stored."),
    }),
    "What has been reached once. It is never reset.",
  ),
  externalManagedControlPlane: opt(z.boolean(), "Always true: the control plane has no Machines and no Nodes."),
  version: opt(text(256), "The version of Kubernetes that the control plane runs."),
  versions: opt(
    z.array(z.object({ version: text(256).describe("A version of Kubernetes.") })).max(1),
    "The same version, in the field that Cluster API prefers.",
  ),
  kubeconfigExpiresAt: opt(time, "When the kubeconfig expires, if it does."),
});

export type TerraformControlPlane = TerraformObject<z.infer<typeof spec>, z.infer<typeof status>>;

export const controlPlaneKind = defineKind({
  kind: "TerraformControlPlane",
  role: "controlplane",
  description: "The managed control plane of a Cluster, made by a module. New inputs are applied again.",
  spec: withRules(spec, FIXED_ENDPOINT),
  status,
  template: { spec: templateSpec },
  column: { name: "Version", type: "string", jsonPath: ".status.version" },
  inputs: {
    kubernetes_version: ["string", "The version of Kubernetes, such as v1.34.0."],
    cluster_network: CLUSTER_NETWORK_INPUT,
  },
});
