import { CAPI_API } from "../../../lib/kinds/capi.ts";
import { resourceOf } from "../../../lib/kube/manifests.ts";
import { resource } from "../../../lib/kube/resource.ts";

export const nodes = resource("v1", "Node");
export const deployments = resource(CAPI_API, "MachineDeployment");
export const classes = resourceOf({ apiVersion: CAPI_API, kind: "ClusterClass" });
export const kubeadmConfigs = resource("bootstrap.cluster.x-k8s.io/v1beta2", "KubeadmConfig");
