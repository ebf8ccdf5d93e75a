import { z } from "zod";
import { LABEL } from "../../lib/api/keys.ts";
import { defineKind } from "../../lib/api/kinds.ts";
import { commonSpec, commonStatus } from "../../lib/api/schemas/common.ts";
import { CAPI_API } from "../../lib/kinds/capi.ts";
import { ADAPTERS } from "../../lib/kinds/index.ts";
import { resource } from "../../lib/kube/resource.ts";
import { OUTPUTS_VALID } from "../../lib/workspace/outputs/validate.ts";

// Adds a kind that lib has never heard of, and prints what becomes of one object. sim.test.ts checks the output.

const spec = commonSpec.extend({ port: z.int().describe("The SSH port.") });

const bastionKind = defineKind({
  kind: "TerraformBastion",
  role: "bastion",
  description: "A jump host in a cluster's network.",
  spec,
  status: commonStatus.extend({ serverID: z.string().optional().describe("The server's ID.") }),
  template: { spec },
  column: { name: "Server", type: "string", jsonPath: ".status.serverID" },
  inputs: { ssh_port: ["number", "The SSH port."] },
});

ADAPTERS.push({
  ...bastionKind,
  owner: { ...resource(CAPI_API, "Bastion"), shortName: "ba" },
  member: true,
  mutable: true,
  starterModule: "",
  outputs: ["health", "provider_id"],
  inputValues: ({ object, member }) => ({ ssh_port: object.spec.port, captf_cluster_outputs: member.exports }),
  parseOutputs: ({ provider_id }) => ({ validity: OUTPUTS_VALID, status: { serverID: provider_id } }),
  deletionWait: () => undefined,
  describe: () => ({}),
});

// These read the list as they load.
const { customResourceDefinitions } = await import("../../lib/install/crds.ts");
const { admissionPolicies } = await import("../../lib/install/admission-policies.ts");
const { managerRbac } = await import("../../lib/install/manager-rbac.ts");
const { World } = await import("./world.ts");
const { MODULES } = await import("./runtime.ts");

MODULES.TerraformBastion = ({ ssh_port, captf_cluster_outputs }) => ({
  server: { cidr: captf_cluster_outputs.network, tag: ssh_port },
});

const world = new World({ steps: [], manual: false, timing: 1 }, {});
const { site } = world;

async function after(action) {
  action();
  await world.advance(30_000);
  const { status } = site.object("b") ?? {};
  return {
    ready: status?.conditions.find(({ type }) => type === "Ready").status,
    serverID: status?.serverID,
    cloud: world.checks.resourcesOf("b").map(({ attributes }) => attributes),
    stored: site.api.list("secrets", `${LABEL.ownerKind}=TerraformBastion`).length,
    exists: site.object("b") !== undefined,
  };
}

const created = await after(() =>
  site.add("b", { port: 22 }, { clusterName: "c", bootstrap: { dataSecretName: "bootstrap" } }),
);
const edited = await after(() => site.patch("b", { spec: { port: 2222 } }));
const deleted = await after(() => site.remove("b"));
await world.run();

const manifests = [...customResourceDefinitions(), ...admissionPolicies(), ...managerRbac()];
const about = manifests.filter((manifest) => JSON.stringify(manifest).includes("bastion"));
await Bun.write(Bun.stdout, JSON.stringify({ created, edited, deleted, manifests: about }));
process.exit(0);
