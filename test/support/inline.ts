import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { machinePools } from "../../lib/kinds/capi.ts";
import { TestObject } from "./namespace.ts";

const MEMBER = "captf_cluster_outputs bootstrap_data bootstrap_format";
const INPUTS = {
  cluster: "control_plane_endpoint control_plane_initialized cluster_network",
  machine: `${MEMBER} machine_name failure_domain control_plane`,
  pool: `${MEMBER} machinepool_name failure_domains node_labels cluster_failure_domains replicas autoscaling`,
};
const OUTPUTS = {
  cluster: { control_plane_endpoint: '{ host = "api.example.test", port = 6443 }' },
  machine: { provider_id: '"test://machine"' },
  pool: { provider_id_list: 'formatlist("test://%d", range(var.replicas))' },
};

/** Publishes the HCL under the namespace's one tag for the role, with the rest of the contract and var.cloud added. */
export function inline(ns, role, hcl) {
  const name = `${ns.namespace}-inline-${role}`;
  const inputs = `captf_contract captf_cluster captf_object captf_tags kubernetes_version cloud ${INPUTS[role]}`;
  const outputs = Object.entries({ health: '{ state = "running", healthy = true }', ...OUTPUTS[role] });
  const rest = [
    ...inputs.split(" ").map((input) => `variable "${input}" {}`),
    ...outputs.flatMap(([key, value]) =>
      hcl.includes(`output "${key}"`) ? [] : `output "${key}" { value = ${value} }`,
    ),
  ];
  mkdirSync(join(ns.sandbox.modules, name), { recursive: true });
  writeFileSync(join(ns.sandbox.modules, name, "main.tf"), [hcl.trim(), ...rest, ""].join("\n"));
  return { source: { image: `sandbox.local/${name}:v1` } };
}

/** A resource that enters its name in the cloud's log when it is made, and that with a minus when it is destroyed. */
export const loggedResource = (name, more = "") => `
resource "terraform_data" "${name}" {
  input = var.cloud
  ${more}
  provisioner "local-exec" { command = "echo ${name} >> \${self.input}/cloud.log" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo -${name} >> \${self.input}/cloud.log"
  }
}`;

export function inlinePool(ns, hcl, spec = {}) {
  const pool = new TestObject(ns, "TerraformMachinePool", "p", machinePools);
  return ns.create(pool, "", { spec: { ...inline(ns, "pool", hcl), ...spec } }, (infrastructureRef) => ({
    clusterName: "c",
    replicas: 2,
    template: { spec: { clusterName: "c", bootstrap: { dataSecretName: "bootstrap" }, infrastructureRef } },
  }));
}
