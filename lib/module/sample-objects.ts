import { LABEL } from "../api/keys.ts";
import type { InputSources, MemberSources } from "../kinds/adapter.ts";

const NAMESPACE = "default";
const KUBERNETES_VERSION = "v1.34.3";
export const DEFAULT_BOOTSTRAP = { data: btoa("#cloud-config\n"), format: "cloud-config" };

/** Describes sample objects, from which the manager's own code renders inputs without a management cluster. */
interface SampleOptions extends Partial<MemberSources> {
  name: string;
  clusterName: string;
  kubernetesVersion?: string;
  controlPlane?: boolean;
  replicas?: number;
}

/** The objects as they are at a first apply. A machine asks for the first of the failure domains. */
export function sampleSourcesOf(subject: SampleOptions): InputSources {
  const { name, clusterName, kubernetesVersion: version = KUBERNETES_VERSION, replicas } = subject;
  const { exports = {}, failureDomains = [], bootstrap = DEFAULT_BOOTSTRAP } = subject;
  // A control plane has its version in its own spec.
  const spec = { source: { image: "" }, version };
  return {
    object: { metadata: { namespace: NAMESPACE, name }, spec },
    cluster: {
      metadata: { name: clusterName },
      spec: {
        topology: { version },
        clusterNetwork: {
          pods: { cidrBlocks: ["192.168.0.0/16"] },
          services: { cidrBlocks: ["10.128.0.0/12"] },
          serviceDomain: "cluster.local",
          apiServerPort: 6443,
        },
      },
    },
    owner: {
      metadata: { name, labels: subject.controlPlane ? { [LABEL.controlPlane]: "" } : {} },
      spec: { version, replicas, failureDomain: failureDomains[0], failureDomains },
    },
    memory: {},
    member: { exports, failureDomains, bootstrap },
  };
}
