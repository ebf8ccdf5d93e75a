import { expect } from "bun:test";
import { addons } from "../../../../lib/api/addons.ts";
import { identities } from "../../../../lib/api/kinds.ts";
import { jobs, pods, secrets, serviceAccounts } from "../../../../lib/kube/builtin.ts";
import { parseYaml } from "../../../../lib/kube/manifests.ts";
import { mustCtl } from "../../../support/ctl.ts";
import { run } from "../../../support/programs.ts";
import { inOrder } from "../../lab/suite.ts";
import { providerIdOf } from "../support/instances.ts";
import { startSite } from "../support/site.ts";
import { codeBlocks } from "../support/tutorial.ts";

let [node, moto, tutorial, endpoint, cluster, empty] = [];

const counts = (inventory) => Object.fromEntries(Object.entries(inventory).map(([kind, all]) => [kind, all.length]));
const tagsOf = ({ tagSet }) => Object.fromEntries((tagSet || []).map(({ key, value }) => [key, value]));
const instanceIds = async () => (await moto.instances()).map(providerIdOf).sort();
const subject = async (kind) => (await cluster.subjects(kind))[0];

/** The most that any Job's work folder holds while something is awaited, in bytes. */
async function largestWorkFolder(awaited) {
  let [largest, ended] = [0, false];
  const done = awaited.finally(() => (ended = true));
  for (; !ended; await Promise.race([done, Bun.sleep(2000)])) {
    const { stdout } = await run(["sh", "-c", "du -sb /var/lib/kubelet/pods/*/volumes/*empty-dir/work"]);
    largest = Math.max(largest, ...stdout.split("\n").map((line) => Number(line.split("\t")[0])));
  }
  await done;
  return largest;
}

inOrder("the tutorial, with the AWS provider in Jobs on a real node and moto as AWS", {
  async "installs CAPTF and builds the modules' images"() {
    ({ node, moto, tutorial, endpoint, cluster } = await startSite());
    empty = counts(await moto.inventory());
    const [{ imageId }] = await moto.list("ec2", "DescribeImages", "imagesSet");
    await tutorial.run("What you need");
    await tutorial.shell(
      `export MODULE_REGISTRY=${node.registry.host} AWS_AMI_ID=${imageId} AWS_ACCESS_KEY_ID=made-up-id AWS_SECRET_ACCESS_KEY=made-up-key`,
    );
    await tutorial.run("Install CAPTF");
    expect(await tutorial.run("Build the modules' images")).toMatch(/^(.*aws-\w+:v1@sha256:\w+\n){3}$/);
  },

  async "creates a cluster under the Jobs' default resources, with no copy of the provider"() {
    await tutorial.run("Give CAPTF credentials");
    await node.kube.patch(secrets, { namespace: "captf-system", name: "aws" }, { stringData: endpoint.env });
    await tutorial.run("Create the cluster");
    // The images of the template's add-ons are not to be had here, so the lab's add-on does their work.
    await cluster.applyLabAddon();
    const largest = await largestWorkFolder(cluster.pool(1));
    expect(largest).toBeGreaterThan(0);
    expect(largest).toBeLessThan(20e6);
    expect((await tutorial.run("Wait for it")).match(/^ip-\S+ +Ready /gm)).toHaveLength(2);
    await cluster.available();
    for (const { spec } of await cluster.list(jobs))
      expect(spec.template.spec.containers[0].resources.limits).toEqual({ memory: "2Gi" });
    expect(await cluster.warnings()).toEqual([]);
  },

  async "gives the workload cluster the template's add-ons, and its workers their labels"() {
    const inside = await cluster.inside();
    for (const [addon, app, count] of [
      ["network", "flannel", 2],
      ["cloud-controller", "aws-cloud-controller", 1],
    ]) {
      expect((await cluster.get(addons, `demo-${addon}`)).status.error).toBeUndefined();
      const { items } = await inside.list(pods, { labelSelector: `app=${app}` });
      expect(items.filter(({ spec }) => spec.nodeName)).toHaveLength(count);
    }
    const labels = (await cluster.nodes()).map(({ metadata }) => metadata.labels["node.cluster.x-k8s.io/pool"]);
    expect(labels.filter(Boolean)).toEqual(["workers"]);
  },

  async "has made private, tagged instances with IMDSv2 and encrypted disks"() {
    const inventory = await moto.inventory();
    const { instances, subnets, vpcs, natGateways, volumes } = inventory;
    const vpc = vpcs.find(({ isDefault }) => isDefault === "false");
    const made = [vpc, ...instances, ...volumes, ...natGateways, ...subnets.filter(({ vpcId }) => vpcId === vpc.vpcId)];
    expect(made).toHaveLength(11);
    for (const tags of made.map(tagsOf))
      expect(tags).toMatchObject({ "captf.io/cluster": "demo", "kubernetes.io/cluster/default-demo": "owned" });
    for (const instance of instances) {
      expect(tagsOf(subnets.find(({ subnetId }) => subnetId === instance.subnetId)).Name).toContain("private");
      expect(instance.metadataOptions).toMatchObject({ httpTokens: "required", httpPutResponseHopLimit: "1" });
      expect((await moto.userData(instance)).length).toBeLessThan(16_384);
    }
    expect(volumes.map(({ encrypted }) => encrypted)).toEqual(["true", "true"]);
  },

  async "scales the pool"() {
    const before = await instanceIds();
    await tutorial.run("Scale it");
    await cluster.pool(2);
    const after = await instanceIds();
    expect(after).toEqual(expect.arrayContaining(before));
    expect((await cluster.nodes()).map(({ spec }) => spec.providerID).sort()).toEqual(after);
    expect(after).toHaveLength(3);
  },

  async "takes a role in place of the key, as the manual says"() {
    const [{ spec }] = parseYaml(codeBlocks("concepts/security.md", "yaml").get("Workload identity")[0]);
    const env = Object.entries(endpoint.env).map(([name, value]) => ({ name, value }));
    const network = await subject("TerraformCluster");
    await network.patch({ spec });
    await network.patch({ spec: { jobs: { env }, defaults: { jobs: { env } } } });
    await node.kube.patch(identities, { name: "aws" }, { spec: { secretRef: null } });
    await network.ready();
  },

  async "rotates the token with no instance replaced, and no new version of the launch template"() {
    const before = await instanceIds();
    const token = await cluster.rotateToken();
    expect(await instanceIds()).toEqual(before);
    const [template] = (await moto.inventory()).launchTemplates;
    expect(template.latestVersionNumber).toBe("1");
    expect(await mustCtl(cluster.ns, ["logs", "tmp/demo-workers"])).not.toContain(token.split(".")[1]);
  },

  async "finds drift, and only where there is some"() {
    const vpc = (await moto.inventory()).vpcs.find(({ isDefault }) => isDefault === "false");
    await moto.call("ec2", "CreateTags", { "ResourceId.1": vpc.vpcId, "Tag.1.Key": "Name", "Tag.1.Value": "edited" });
    const others = cluster.subjects("TerraformMachine", "TerraformMachinePool");
    const [said, ...statuses] = await Promise.all([
      tutorial.run("Find drift"),
      ...(await others).map((one) => one.check("drift")),
    ]);
    expect(said).toContain("module.role.aws_vpc.this");
    const drift = [(await (await subject("TerraformCluster")).get()).status, ...statuses].map(
      ({ lastRun }) => lastRun.drift,
    );
    const none = { add: 0, change: 0, destroy: 0 };
    expect(drift).toEqual([{ ...none, change: 1, resources: [expect.stringContaining("aws_vpc.this")] }, none, none]);
  },

  // Its successor can only join with the new token.
  async "follows the group when an instance of the pool is terminated"() {
    const [lost, kept] = (await cluster.pool(2)).spec.providerIDList;
    await moto.call("ec2", "TerminateInstances", { "InstanceId.1": lost.split("/").at(-1) });
    await cluster.until(
      "the lost Node to go",
      async () => !(await cluster.nodes()).some(({ spec }) => spec.providerID === lost),
    );
    const { providerIDList } = (await cluster.pool(2)).spec;
    expect([providerIDList.includes(lost), providerIDList.includes(kept)]).toEqual([false, true]);
  },

  async "reports a machine whose instance is terminated"() {
    const machine = await subject("TerraformMachine");
    await moto.call("ec2", "TerminateInstances", {
      "InstanceId.1": (await machine.get()).spec.providerID.split("/").at(-1),
    });
    for (const reason of ["ProviderIDMissing", "InstanceTerminated"]) {
      await machine.check("refresh");
      await machine.reaches("InfrastructureHealthy", reason);
    }
  },

  async "deletes the cluster, and leaves AWS empty"() {
    const accounts = (await cluster.list(serviceAccounts, "captf.io/managed")).map(({ metadata }) => metadata.name);
    await tutorial.run("Delete it");
    await cluster.gone();
    expect(counts(await moto.inventory())).toEqual(empty);
    expect((await cluster.warnings()).filter((warning) => warning.startsWith("JobFailed"))).toEqual([]);
    expect([...tutorial.sections.keys()]).toEqual([]);

    const { Condition } = JSON.parse(codeBlocks("concepts/security.md", "json").get("Workload identity")[0])
      .Statement[0];
    const subjects = new Set(endpoint.claims.map(({ sub }) => sub));
    const trusted = new Bun.Glob(Condition.StringLike["ISSUER:sub"].replace("team-a", "default"));
    expect([...subjects].filter((subject) => trusted.match(subject)).sort()).toEqual(
      accounts.map((name) => `system:serviceaccount:default:${name}`).sort(),
    );
    expect(new Set(endpoint.claims.flatMap(({ aud }) => aud))).toEqual(new Set([Condition.StringEquals["ISSUER:aud"]]));
  },
});
