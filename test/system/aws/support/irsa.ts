import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyAll } from "../../../../lib/kube/manifests.ts";
import { freePorts, startDetached } from "../../../../lib/sandbox/processes.ts";
import { selfSigned } from "../../../support/certificates.ts";
import { scratch } from "../../../support/programs.ts";
import { until } from "../../../support/until.ts";
import { goPrograms } from "../../lab/go.ts";

/** Runs the webhook by which EKS gives a pod the role that its ServiceAccount is annotated with. */
export async function startPodIdentityWebhook({ home, kube }) {
  const cwd = scratch("pod-identity");
  const tls = await selfSigned("pod-identity");
  for (const [name, content] of Object.entries(tls)) writeFileSync(join(cwd, name), content);
  const [port, metrics] = freePorts(2);
  const command = [
    join(await goPrograms(), "bin/pod-identity-webhook"),
    ...["--in-cluster=false", `--kubeconfig=${home.kubeconfig()}`, "--tls-cert=cert", "--tls-key=key"],
    ...[`--port=${port}`, `--metrics-port=${metrics}`],
  ];
  startDetached(command, home.path("logs", "pod-identity.log"), { cwd, env: { AWS_EC2_METADATA_DISABLED: "true" } });
  const url = `https://127.0.0.1:${port}/mutate`;
  await until("the pod identity webhook", () => fetch(url, { tls: { ca: tls.cert } }).catch(() => false));
  const webhook = {
    name: "pod-identity.example.test",
    clientConfig: { url, caBundle: btoa(tls.cert) },
    rules: [{ operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["pods"] }],
    sideEffects: "None",
    admissionReviewVersions: ["v1beta1"],
  };
  await applyAll(kube, [
    {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "MutatingWebhookConfiguration",
      metadata: { name: "pod-identity" },
      webhooks: [webhook],
    },
  ]);
}
