import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LABEL } from "../../lib/api/keys.ts";
import { API_VERSION } from "../../lib/api/kinds.ts";
import { adapterOf } from "../../lib/kinds/index.ts";
import { secrets } from "../../lib/kube/builtin.ts";
import { labelValue, stateName } from "../../lib/workspace/resources/names.ts";
import { base64 } from "./namespace.ts";
import { mustRun, scratch } from "./programs.ts";

export const GO_HASH = `h1:${"a".repeat(64)}`;

/** Keeps our manager off an object while the other's part is played. */
export const PAUSED = { annotations: { "cluster.x-k8s.io/paused": "" } };

export async function resume(...subjects) {
  for (const subject of subjects) await subject.annotate({ "cluster.x-k8s.io/paused": null });
}

export const goLabels = ({ ref }) => ({
  [LABEL.managed]: "true",
  [LABEL.ownerKind]: ref.kind,
  [LABEL.ownerName]: labelValue(ref.name),
});

export const CLUSTER_VALUES = {
  control_plane_endpoint: null,
  kubernetes_version: null,
  control_plane_initialized: true,
  cluster_network: null,
};
export const MEMBER_VALUES = {
  captf_cluster_outputs: { note: "" },
  bootstrap_data: base64("the-old-token"),
  bootstrap_format: "cloud-config",
  kubernetes_version: null,
};
export const MACHINE_VALUES = { ...MEMBER_VALUES, machine_name: "m", failure_domain: null, control_plane: false };

/** The two files that the Go provider runs an object's module with. */
export function goFiles({ ref, ns }, own) {
  const { kind, name, namespace } = ref;
  const tags = { cluster: "c", namespace, kind, name, "managed-by": "captf", template: "" };
  const values = {
    captf_contract: "v1alpha1",
    captf_cluster: { name: "c", namespace },
    captf_object: { kind, name, namespace },
    captf_tags: Object.fromEntries(Object.entries(tags).map(([key, value]) => [`captf.io/${key}`, value])),
    ...own,
  };
  const each = (names, value) => Object.fromEntries(names.map((one) => [one, value(one)]));
  const labels = { ...goLabels({ ref }), [LABEL.clusterName]: "c", [LABEL.move]: "" };
  const backend = { secret_suffix: ref.suffix, namespace, labels, config_path: ns.sandbox.home.kubeconfig() };
  const main = {
    terraform: { backend: { kubernetes: backend } },
    variable: each(Object.keys(values), (one) => (one === "bootstrap_data" ? { sensitive: true } : {})),
    module: { role: { source: "./module", ...each(Object.keys(values), (one) => `\${var.${one}}`) } },
    output: each(adapterOf(kind).outputs, (one) => ({ value: `\${try(module.role.${one}, null)}`, sensitive: true })),
  };
  return { "main.tf.json": JSON.stringify(main), "terraform.tfvars.json": JSON.stringify(values) };
}

/** The owner reference by which that provider's Secrets are collected. */
export async function goOwner(subject) {
  const { name, uid } = (await subject.get()).metadata;
  return [{ apiVersion: API_VERSION, kind: subject.ref.kind, name, uid }];
}

/** Builds the infrastructure as that provider does: with OpenTofu's own kubernetes backend. Returns the state's Secret. */
export async function goApply(subject, module, files, metadata = {}) {
  const { ns, kube, ref } = subject;
  const cwd = scratch("go");
  mkdirSync(join(cwd, "module"));
  cpSync(join(ns.sandbox.modules, module), join(cwd, "module"), { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const options = { cwd, env: { TF_DISABLE_PLUGIN_TLS: "1", GOMAXPROCS: "1" } };
  await mustRun(["tofu", "init", `-plugin-dir=${ns.sandbox.home.path("provider-mirror")}`], options);
  await mustRun(["tofu", "apply", "-auto-approve"], options);
  return kube.patch(secrets, ns.key(stateName(ref)), {
    metadata: {
      annotations: { "captf.io/inputs-hash": GO_HASH },
      ownerReferences: await goOwner(subject),
      ...metadata,
    },
  });
}

/** One of its Secrets of inputs. The annotations are given without their prefix. */
export async function goInputs(subject, name, files, annotations, metadata = {}) {
  const image = (await subject.get()).spec.source.image;
  const all = { image, identity: subject.ns.namespace, ...annotations };
  return subject.kube.create(secrets, {
    metadata: {
      ...subject.ns.key(name),
      labels: goLabels(subject),
      annotations: Object.fromEntries(Object.entries(all).map(([key, value]) => [`captf.io/${key}`, value])),
      ownerReferences: await goOwner(subject),
      ...metadata,
    },
    data: Object.fromEntries(Object.entries(files).map(([key, text]) => [key, base64(text)])),
  });
}
