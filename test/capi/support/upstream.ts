import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseManifests } from "../../../lib/kube/manifests.ts";
import { base64 } from "../../support/world.ts";
import { CAPI_SOURCE } from "./requirements.ts";

export const CAPI_ACCOUNT = { namespace: "capi-system", name: "manager" };

const read = (...path) => parseManifests(readFileSync(join(CAPI_SOURCE, ...path)));
const labelled = (object, labels) => ({ ...object, metadata: { ...object.metadata, labels } });

/** The CRDs of Cluster API and its kubeadm providers, with the labels that a release gives them. */
export function upstreamCrds() {
  const labels = { "clusterctl.cluster.x-k8s.io": "", "cluster.x-k8s.io/v1beta2": "v1beta2" };
  return ["core", "bootstrap/kubeadm", "controlplane/kubeadm"].flatMap((provider) => {
    const folder = join(provider, "config/crd/bases");
    return readdirSync(join(CAPI_SOURCE, folder)).flatMap((file) =>
      read(folder, file).map((crd) => labelled(crd, labels)),
    );
  });
}

/** Just enough for `clusterctl init` to find cert-manager installed. */
export function certManagerCrds() {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return ["Issuer", "Certificate"].map((kind) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${kind.toLowerCase()}s.cert-manager.io` },
    spec: {
      group: "cert-manager.io",
      scope: "Namespaced",
      names: { kind, plural: `${kind.toLowerCase()}s` },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  }));
}

/** The account and the rights of Cluster API's manager. */
export function upstreamRbac() {
  const [role, aggregated, binding] = ["role", "aggregated_role", "role_binding"].flatMap((name) =>
    read("core/config/rbac", `${name}.yaml`),
  );
  return [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: CAPI_ACCOUNT.namespace } },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: CAPI_ACCOUNT },
    labelled(role, { "cluster.x-k8s.io/aggregate-to-manager": "true" }),
    aggregated,
    { ...binding, roleRef: { ...binding.roleRef, name: aggregated.metadata.name } },
  ];
}

export function upstreamWebhooks(port, certificate) {
  return read("core/config/webhook/manifests.yaml").map((configuration) => ({
    ...configuration,
    webhooks: configuration.webhooks.map((webhook) => ({
      ...webhook,
      clientConfig: {
        url: `https://127.0.0.1:${port}${webhook.clientConfig.service.path}`,
        caBundle: base64(certificate),
      },
    })),
  }));
}
