import { expect } from "bun:test";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { clusters, machinePools } from "../../../../lib/kinds/capi.ts";
import { secrets } from "../../../../lib/kube/builtin.ts";
import { applyAll, parseYaml } from "../../../../lib/kube/manifests.ts";
import { TestNamespace, TestObject } from "../../../support/namespace.ts";
import { mustRun, ROOT, testEnv } from "../../../support/programs.ts";
import { runtimesWithoutPluginTls, Sandbox } from "../../../support/sandbox.ts";
import { test } from "../../../support/scenario.ts";
import { OFFLINE } from "../../lab/clusterctl.ts";
import { goPrograms } from "../../lab/go.ts";
import { awsProvider } from "../programs.ts";
import { providerIdOf } from "../support/instances.ts";
import { Moto, REGION } from "../support/moto.ts";

const ZONES = [`${REGION}a`, `${REGION}b`];
const ADMIN = "arn:aws:iam::123456789012:role/admin";

async function createFromTemplate({ kube, namespace }) {
  const from = join(ROOT, "examples/aws/cluster-template-eks.yaml");
  const env = {
    ...OFFLINE,
    CLUSTER_NAME: "demo",
    KUBERNETES_VERSION: "v1.33.2",
    WORKER_MACHINE_COUNT: "1",
    MODULE_REGISTRY: "sandbox.local",
    TERRAFORM_IDENTITY_NAME: namespace,
    AWS_REGION: REGION,
    AWS_ZONES: JSON.stringify(ZONES),
    API_ALLOWED_CIDRS: '["203.0.113.7/32"]',
    EKS_ADMIN_ARNS: JSON.stringify([ADMIN]),
  };
  const text = await mustRun([join(await goPrograms(), "bin/clusterctl"), "generate", "yaml", "--from", from], { env });
  const objects = parseYaml(Buffer.from(text));
  await applyAll(
    kube,
    objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace } })),
  );
}

/** An EKS token is a signed URL of STS. */
function signedAt(token) {
  const url = new URL(Buffer.from(token.replace("k8s-aws-v1.", ""), "base64url").toString());
  return Date.parse(url.searchParams.get("X-Amz-Date").replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));
}

test("the EKS template, with the AWS provider in a sandbox and moto as AWS, from bring-up to deletion", async () => {
  using moto = await Moto.start();
  const PATH = `${await runtimesWithoutPluginTls()}:${(await testEnv()).PATH}`;
  await using sandbox = await Sandbox.start(["--providers", await awsProvider()], [], { PATH });
  for (const name of ["eks-network", "eks-control-plane", "eks-node-group"])
    cpSync(join(ROOT, "examples/aws", name), join(sandbox.modules, `aws-${name}`), { recursive: true });
  const ns = await TestNamespace.create(sandbox, {
    namespace: "team",
    credentials: {
      AWS_ENDPOINT_URL: moto.url,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ACCESS_KEY_ID: "made-up-id",
      AWS_SECRET_ACCESS_KEY: "made-up-key",
    },
  });
  const network = new TestObject(ns, "TerraformCluster", "demo", clusters);
  const controlPlane = new TestObject(ns, "TerraformControlPlane", "demo", clusters);
  const pool = new TestObject(ns, "TerraformMachinePool", "demo-workers", machinePools);
  const counts = async () => Object.entries(await moto.inventory()).map(([kind, all]) => [kind, all.length]);
  const eks = (path = "") => moto.request("eks", `/clusters/team_demo${path}`);
  const nodeGroup = async () => (await eks(`/node-groups/${(await eks("/node-groups")).nodegroups[0]}`)).nodegroup;
  const kubeconfig = async () =>
    parseYaml(Buffer.from((await ns.kube.get(secrets, ns.key("demo-kubeconfig"))).data.value, "base64"))[0];
  const token = async () => (await kubeconfig()).users[0].user.token;
  const members = async (count) => {
    await pool.until(`${count} members`, async () => (await pool.owner()).spec.providerIDList?.length === count);
    await pool.ready();
    expect((await pool.get()).spec.providerIDList).toEqual((await moto.instances()).map(providerIdOf).sort());
  };
  const empty = await counts();

  await createFromTemplate(ns);
  // A scheduled refresh would cost a run, and could see the autoscaler's change below too early.
  await pool.patch({ spec: { membershipRefreshIntervalSeconds: 3600 } });
  await network.ready();
  const { spec, status } = await controlPlane.ready();
  const { cluster } = await eks();
  expect(status.version).toBe("v1.33.2");
  expect(cluster).toMatchObject({ version: "1.33", resourcesVpcConfig: { publicAccessCidrs: ["203.0.113.7/32"] } });
  expect(spec.controlPlaneEndpoint).toEqual({ host: cluster.endpoint.split("/")[2], port: 443 });
  expect((await kubeconfig()).clusters[0].cluster).toEqual({
    server: cluster.endpoint,
    "certificate-authority-data": cluster.certificateAuthority.data,
  });
  const { Arn: caller } = await moto.call("sts", "GetCallerIdentity");
  for (const principal of [caller, ADMIN])
    expect(await eks(`/access-entries/${encodeURIComponent(principal)}/access-policies`)).toMatchObject({
      associatedAccessPolicies: [{ policyArn: expect.stringMatching(/ClusterAdminPolicy$/) }],
    });

  // Half of the lifetime is seven minutes away, so this asks for the refresh that would then be due.
  const first = await token();
  const { kubeconfigExpiresAt } = await controlPlane.check("refresh");
  await controlPlane.until("a new token", async () => (await token()) !== first);
  expect(Date.parse(kubeconfigExpiresAt)).toBeGreaterThan(Date.parse(status.kubeconfigExpiresAt));
  expect(Date.parse(kubeconfigExpiresAt)).toBeLessThanOrEqual(signedAt(await token()) + 14 * 60_000);

  await members(1);
  expect(await nodeGroup()).toMatchObject({ version: "1.33", labels: { "node.cluster.x-k8s.io/pool": "workers" } });

  // The pool is given the version first. It scales, and keeps its version until the control plane has the new one.
  await pool.patchOwner({ spec: { replicas: 2, template: { spec: { version: "v1.34.1" } } } });
  await pool.until("2 members", async () => (await pool.get()).status.instances.length === 2);
  expect((await pool.get()).status.instances.map(({ failureDomain }) => failureDomain)).toEqual(ZONES);
  expect((await nodeGroup()).version).toBe("1.33");
  await controlPlane.patch({ spec: { version: "v1.34.1" } });
  expect((await controlPlane.ready()).status.version).toBe("v1.34.1");
  await members(2);
  expect([(await eks()).cluster.version, (await nodeGroup()).version]).toEqual(["1.34", "1.34"]);

  // An autoscaler has grown the group, and CAPTF has not seen that yet. The apply must not shrink it again.
  const body = JSON.stringify({ scalingConfig: { maxSize: 3, desiredSize: 3 } });
  await moto.request("eks", `/clusters/team_demo/node-groups/${(await nodeGroup()).nodegroupName}/update-config`, {
    method: "POST",
    body,
  });
  const bound = "cluster.x-k8s.io/cluster-api-autoscaler-node-group";
  await pool.patchOwner({ metadata: { annotations: { [`${bound}-min-size`]: "1", [`${bound}-max-size`]: "5" } } });
  await pool.until("the new bounds", async () => (await nodeGroup()).scalingConfig.maxSize === 5);
  await members(3);
  expect((await nodeGroup()).scalingConfig).toEqual({ minSize: 1, desiredSize: 3, maxSize: 5 });

  const all = [network, controlPlane, pool];
  await Promise.all(all.map((subject) => subject.check("drift")));
  for (const subject of all) expect(await subject.condition("DriftDetected")).toMatchObject({ reason: "NoDrift" });
  expect(await controlPlane.logs()).not.toContain("k8s-aws-v1.");

  await network.delete();
  for (const subject of all.toReversed()) await subject.gone();
  expect(await counts()).toEqual(empty);
  for (const subject of all) expect((await subject.events()).filter(({ type }) => type === "Warning")).toEqual([]);
}, 1_200_000);
