import { expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { secrets } from "../../../lib/kube/builtin.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { mustRun, run, scratch } from "../../support/programs.ts";
import { test } from "../../support/scenario.ts";
import { noise } from "../../support/states.ts";

/** A root on a workstation whose backend is the object's state. */
async function workstation({ ns, ref }, body = "") {
  const cwd = scratch("workstation");
  const backend = `secret_suffix = "${ref.suffix}"\nnamespace = "${ref.namespace}"\nconfig_path = "${ns.sandbox.home.kubeconfig()}"`;
  writeFileSync(join(cwd, "main.tf"), `terraform {\nbackend "kubernetes" {\n${backend}\n}\n}\n${body}`);
  const options = (input) => ({ cwd, input, env: { CHECKPOINT_DISABLE: "1" } });
  await mustRun(["terraform", "init", `-plugin-dir=${ns.sandbox.home.path("provider-mirror")}`], options());
  return {
    must: (args, input) => mustRun(["terraform", ...args], options(input)),
    try: (args) => run(["terraform", ...args], options()),
  };
}

const partsOf = async ({ kube, ref }) =>
  (
    await kube.list(secrets, {
      namespace: ref.namespace,
      labelSelector: `tfstateSecretSuffix=${ref.suffix}`,
      metadataOnly: true,
    })
  ).items.map(({ metadata }) => metadata);

test.each(["tofu", "terraform"])(
  "stock Terraform reads and writes the several parts that CAPTF stored for %s",
  async (runtime) => {
    const ns = await TestNamespace.create(runtime);
    const cluster = await ns.cluster({
      spec: { source: { image: "sandbox.local/bulky:v1" } },
      metadata: { annotations: { "captf.io/hold": "" } },
    });
    const bulk = noise(600_000);
    cluster.write("bulk", bulk);
    await cluster.annotate({ "captf.io/hold": null });
    await cluster.ready();
    expect(await partsOf(cluster)).toHaveLength(2);

    const terraform = await workstation(cluster);
    const pulled = JSON.parse(await terraform.must(["state", "pull"]));
    expect(pulled.resources[0].instances[0].attributes.input.value === bulk).toBe(true);
    const push = async (state) => {
      await terraform.must(["state", "push", "-"], JSON.stringify(state));
      const { serial } = JSON.parse(await terraform.must(["state", "pull"]));
      await cluster.until(
        `serial ${serial}`,
        async () => (await cluster.get()).status.stateBackups[0].serial === serial,
      );
      await cluster.reaches("StateReadable", "StateRead");
      return serial;
    };

    const padding = { value: noise(1_200_000, 1), type: "string" };
    const failure_domains = { value: [{ name: "pushed" }], type: ["tuple", [["object", { name: "string" }]]] };
    const serial = await push({
      ...pulled,
      serial: pulled.serial + 1,
      outputs: { ...pulled.outputs, padding, failure_domains },
    });
    expect((await cluster.get()).status.failureDomains).toEqual([{ name: "pushed", controlPlane: true }]);
    const grown = await partsOf(cluster);
    expect(grown).toHaveLength(3);
    for (const { labels, finalizers } of grown)
      expect([labels["clusterctl.cluster.x-k8s.io/move"], finalizers]).toEqual(["", ["captf.io/state-protection"]]);

    await push({ ...pulled, serial: serial + 1 });
    await cluster.until("the deleted part's release", async () => (await partsOf(cluster)).length === 2);
    cluster.write("bulk", "small");
    await cluster.setVariables({ note: "after the workstation" });
    await cluster.ready();
    expect(await partsOf(cluster)).toHaveLength(1);
    expect(await terraform.must(["output", "-json", "exports"])).toContain("after the workstation");
    expect((await cluster.secretNames()).filter((name) => name.includes("staging"))).toEqual([]);
  },
);

test("stock Terraform and CAPTF honour each other's lock", async () => {
  const cluster = await (await TestNamespace.create("terraform")).cluster({ files: ["hold-create"] });
  const { pod } = await cluster.runnerAt("create");
  const gate = `resource "terraform_data" "wait" {
    provisioner "local-exec" { command = "cd '${cluster.cloud}'; while [ -e hold-workstation ]; do sleep 0.1; done" }
  }`;
  const terraform = await workstation(cluster, gate);
  const refused = await terraform.try(["state", "rm", "-no-color", "module.role.terraform_data.note"]);
  expect(refused.code).toBe(1);
  expect(refused.stderr).toContain(`captf@${pod.metadata.name}`);
  cluster.remove("hold-create");
  await cluster.ready();

  await terraform.must(["state", "rm", "module.role.local_file.network"]);
  cluster.write("hold-workstation");
  const holding = terraform.must(["apply", "-auto-approve", "-target=terraform_data.wait"]);
  await cluster.reaches("StateReadable", "StateLocked");
  cluster.remove("hold-workstation");
  await holding;
  await cluster.reaches("StateReadable", "StateRead");
  expect((await cluster.state()).raw.toString()).toContain('"name": "wait"');
});
