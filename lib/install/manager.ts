import { MANAGER_ACCOUNT, MANAGER_CONTAINER, POD_NAME_ENV } from "../api/keys.ts";
import type { Container, Manifest } from "../kube/builtin.ts";

export const MANAGER_LABELS = { "app.kubernetes.io/name": "captf", "app.kubernetes.io/component": "manager" };
export const METRICS_PORT = "metrics";

/** Settings of the JavaScript engine, which can only be given in the environment. */
export const ENGINE_ENV = {
  // A heap that is smaller than the memory it believes to have may double and more. A larger one grows by a quarter.
  BUN_JSC_forceRAMSize: String(32 * 1024 * 1024),
  // The optimizing compilers take about 35 MiB.
  BUN_JSC_useDFGJIT: "0",
};

const metadata = { ...MANAGER_ACCOUNT, labels: MANAGER_LABELS };
const selector = { matchLabels: MANAGER_LABELS };

function container(image: string, flags: string[]): Container {
  const probe = (path: string): object => ({ httpGet: { path, port: "health" }, timeoutSeconds: 5 });
  return {
    // clusterctl looks for this name.
    name: MANAGER_CONTAINER,
    image,
    // The kubelet would expand $(NAME).
    args: ["manager", "--leader-elect", ...flags.map((flag) => flag.replace(/\$(?=[$(])/g, "$$$$"))],
    env: [
      { name: POD_NAME_ENV, valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
      ...Object.entries(ENGINE_ENV).map(([name, value]) => ({ name, value })),
    ],
    ports: [
      { name: METRICS_PORT, containerPort: 8443, protocol: "TCP" },
      { name: "health", containerPort: 9440, protocol: "TCP" },
    ],
    livenessProbe: { ...probe("/healthz"), periodSeconds: 20 },
    readinessProbe: { ...probe("/readyz"), periodSeconds: 5 },
    resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "1Gi" } },
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] }, readOnlyRootFilesystem: true },
  };
}

export function managerDeployment(image: string, flags: string[]): Manifest[] {
  const pod = {
    serviceAccountName: MANAGER_ACCOUNT.name,
    enableServiceLinks: false,
    nodeSelector: { "kubernetes.io/os": "linux" },
    // A management cluster may have no other nodes while its workers are being replaced.
    tolerations: [{ key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" }],
    topologySpreadConstraints: [
      {
        topologyKey: "kubernetes.io/hostname",
        maxSkew: 1,
        whenUnsatisfiable: "ScheduleAnyway",
        labelSelector: selector,
      },
    ],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 65532,
      runAsGroup: 65532,
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [container(image, flags)],
  };
  return [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { replicas: 2, selector, template: { metadata: { labels: MANAGER_LABELS }, spec: pod } },
    },
    {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata,
      spec: { maxUnavailable: 1, selector, unhealthyPodEvictionPolicy: "AlwaysAllow" },
    },
  ];
}

/** Egress stays open: where the API server and the registries are differs from cluster to cluster. */
export function networkPolicy(): Manifest {
  const from = [{ namespaceSelector: { matchLabels: { metrics: "enabled" } } }];
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata,
    spec: {
      podSelector: selector,
      policyTypes: ["Ingress"],
      ingress: [{ from, ports: [{ port: METRICS_PORT, protocol: "TCP" }] }],
    },
  };
}
