import { parse } from "yaml";
import dashboard from "../../monitoring/dashboard.json";
import rules from "../../monitoring/rules.yaml" with { type: "text" };
import { MANAGER_ACCOUNT } from "../api/keys.ts";
import type { Manifest } from "../kube/builtin.ts";
import { MANAGER_LABELS, METRICS_PORT } from "./manager.ts";
import { bindingOf } from "./manager-rbac.ts";
import { clusterRole } from "./roles.ts";

const OPERATOR_API = "monitoring.coreos.com/v1";

/** For the Prometheus Operator and Grafana's sidecar. The scraper gets a token that is good for nothing else. */
export function monitoring(): Manifest[] {
  const { namespace } = MANAGER_ACCOUNT;
  const role = clusterRole("metrics-reader", [{ nonResourceURLs: ["/metrics"], verbs: ["get"] }]);
  const reader = { namespace, name: role.metadata.name };
  const metadata = { namespace, name: "captf", labels: { "app.kubernetes.io/name": "captf" } };
  const endpoint = {
    port: METRICS_PORT,
    scheme: "https",
    // The manager makes its certificate at start.
    tlsConfig: { insecureSkipVerify: true },
    authorization: { credentials: { name: reader.name, key: "token" } },
    honorLabels: true,
  };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: reader },
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { ...reader, annotations: { "kubernetes.io/service-account.name": reader.name } },
      type: "kubernetes.io/service-account-token",
    },
    role,
    bindingOf(reader),
    {
      apiVersion: OPERATOR_API,
      kind: "PodMonitor",
      metadata,
      spec: { selector: { matchLabels: MANAGER_LABELS }, podMetricsEndpoints: [endpoint] },
    },
    { apiVersion: OPERATOR_API, kind: "PrometheusRule", metadata, spec: parse(rules) },
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { namespace, name: "captf-dashboard", labels: { ...metadata.labels, grafana_dashboard: "1" } },
      data: { "captf.json": JSON.stringify(dashboard) },
    },
  ];
}
