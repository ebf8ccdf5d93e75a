import { expect, test } from "bun:test";
import { leases, pods } from "../../../../lib/kube/builtin.ts";
import { pathOf } from "../../../../lib/kube/resource.ts";
import { makeImage } from "../../../../lib/oci/image.ts";
import { pushImage } from "../../../../lib/oci/push.ts";
import { POD_PATHS } from "../../../../lib/workspace/resources/pod-paths.ts";
import { ctlJson, mustCtl } from "../../../support/ctl.ts";
import { loneMachine } from "../../../support/namespace.ts";
import { until } from "../../../support/until.ts";
import { inLab } from "../../lab/suite.ts";
import { nodeCluster } from "../cluster.ts";
import { pushModule } from "../images.ts";
import { moduleImage, nodeNamespace, poolIn, RANDOM, running, scriptedImage, startCloud } from "../modules.ts";
import { IMAGE_VOLUMES } from "../programs.ts";

const machineWith = async (options) => loneMachine(await nodeCluster(), options);

const evict = (kube, { namespace, name }) =>
  kube.request({
    method: "POST",
    path: `${pathOf(pods, { namespace, name })}/eviction`,
    body: { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } },
  });

inLab("on a real node", () => {
  test("a cluster, a machine and a pool come and go, from images with no shell or libc", async () => {
    const ns = await nodeNamespace();
    const cluster = await ns.cluster(running(await moduleImage("cluster:v1", "cluster", { more: RANDOM })));
    const machine = await ns.machine(
      running(await moduleImage("machine:v1", "machine", { more: RANDOM, runtime: "terraform" })),
    );
    const pool = await poolIn(ns, running(await moduleImage("pool:v1", "machinepool")));
    const [{ status }, { spec }, members] = [await cluster.ready(), await machine.ready(), await pool.ready()];
    expect(status.source.imageDigest).toMatch(/^sha256:/);
    expect([spec.providerID, members.spec.providerIDList.length]).toEqual([expect.stringContaining("example://"), 2]);
    expect((await machine.owned(pods))[0].spec.initContainers?.length).toBe(IMAGE_VOLUMES ? undefined : 1);
    expect(await mustCtl(ns, ["logs", "tm/m"])).toContain("module.role.random_id.own: Creation complete");
    await mustCtl(ns, ["run", "c", "drift", "--yes", "--wait"]);
    await cluster.reaches("DriftDetected", "NoDrift");

    await cluster.destroy();
    for (const subject of [cluster, machine, pool]) {
      await subject.event("Destroyed");
      expect([await subject.get(), await subject.secretNames(), await subject.events("JobFailed")]).toEqual([
        undefined,
        [],
        [],
      ]);
    }
  });

  test.each(["scratch", "musl", "glibc"])(
    "the runner finds the API server by name, and checks its certificate, on %s",
    async (base) => {
      const { bases, asked } = await nodeCluster();
      const image = await moduleImage(`on-${base}:v1`, "machine", { base: bases[base] });
      const env = [{ name: "KUBERNETES_SERVICE_HOST", value: "kubernetes.default.svc" }];
      const machine = await machineWith(running(image, undefined, { jobs: { env } }));
      await machine.ready();
      const [{ status }] = await machine.owned(pods);
      expect(asked).toContain(`${status.podIP} kubernetes.default.svc.cluster.local`);

      // The same server, under a name that its certificate lacks.
      await machine.patch({ spec: { jobs: { lockTimeoutSeconds: 1, env: [{ ...env[0], value: "impostor.test" }] } } });
      expect((await machine.check("refresh")).lastRun.error.summary).toMatch(/certificate|ALTNAME/i);
      expect(await mustCtl(machine.ns, ["logs", "tm/m"])).toMatch(/captf: retrying: .*(certificate|ALTNAME)/i);
    },
  );

  test("a tag that moves changes nothing that has been applied", async () => {
    const { registry } = await nodeCluster();
    const image = await pushModule(registry, "moving:v1", "machine");
    const machine = await machineWith(running(image, undefined, { source: { image, imagePullPolicy: "Always" } }));
    const { imageDigest } = (await machine.ready()).status.source;
    await pushModule(registry, "moving:v1", "machine", { more: 'variable "newly_required" {}\n' });
    expect((await machine.check("drift")).lastRun.error).toBeUndefined();
    await machine.destroy();
    expect((await machine.events("JobCreated")).slice(1).map(({ message }) => message)).toEqual(
      Array(2).fill(expect.stringContaining(`moving@${imageDigest}`)),
    );
  });

  test("an image that cannot be pulled says so, loses its Job, and its object goes without a destroy", async () => {
    const { registry } = await nodeCluster();
    const machine = await machineWith(running(`${registry.host}/absent:v1`));
    const first = await machine.reaches("ApplyJobSucceeded", "ImagePullFailed");
    expect(first.message).toMatch(/absent:v1.*not found/);
    await machine.event("StuckJobDeleted");
    await machine.event("JobCreated", 2);
    const { reason, lastTransitionTime } = first;
    expect(await machine.condition("ApplyJobSucceeded")).toMatchObject({ reason, lastTransitionTime });
    await machine.destroy();
    expect([await machine.events("OrphansPossible"), await machine.events("Destroyed")]).toEqual([[], []]);
  });

  test("a container that cannot start says why, and has created nothing", async () => {
    const { registry } = await nodeCluster();
    const image = `${registry.host}/unmountable:v1`;
    await pushImage(image, [await makeImage([[{ path: POD_PATHS.config, content: "not a folder" }]], {})]);
    const machine = await machineWith(running(image));
    expect((await machine.reaches("ApplyJobSucceeded", "ApplyFailed")).message).toContain("could not start");
    await machine.destroy();
    expect(await machine.events("ApplyOutcomeUnknown")).toEqual([]);
  });

  test("an eviction in mid-apply saves the state, and the next Job goes on from there", async () => {
    using cloud = startCloud();
    const machine = await machineWith(
      running(await scriptedImage(), { url: cloud.url, script: `wget -qO- ${cloud.url}/gate` }),
    );
    await machine.until("the gate", () => cloud.calls.includes("gate"));
    await evict(machine.kube, (await machine.owned(pods))[0].metadata);
    await machine.event("JobInterrupted");
    cloud.open();
    await machine.ready();
    expect(cloud.calls.filter((call) => call !== "gate")).toEqual(["first", "second"]);
    expect([await machine.events("ForceUnlocked"), await machine.events("JobFailed")]).toEqual([[], []]);
  });

  test("an OOM kill is named, and the apply finishes with more memory", async () => {
    using cloud = startCloud();
    const memory = (limit) => ({ jobs: { resources: { limits: { memory: limit } } } });
    const script = "head -c 400m /dev/zero | tail -c 400m > /dev/null";
    const machine = await machineWith(running(await scriptedImage(), { url: cloud.url, script }, memory("300Mi")));
    expect((await machine.reaches("ApplyJobSucceeded", "ApplyFailed")).message).toContain("OOMKilled");
    await machine.patch({ spec: memory("2Gi") });
    await machine.ready();
    expect(cloud.calls).toEqual(["first", "second"]);
  });

  test("the installation is sound, keeps a replica through a drain, and changes nothing when applied again", async () => {
    const node = await nodeCluster();
    const { findings } = await ctlJson(await nodeNamespace(), ["doctor"]);
    expect(findings.filter(({ status }) => status !== "ok")).toMatchObject([{ check: "store", status: "warn" }]);
    expect(
      (await node.mustKubectl(["apply", "-f", "-"], node.manifests))
        .split("\n")
        .filter((line) => line && !/ unchanged$|^poddisruptionbudget/.test(line)),
    ).toEqual([]);

    const key = { namespace: "captf-system", name: "captf-manager" };
    const leader = async () => (await node.kube.get(leases, key)).spec.holderIdentity?.split("_")[0];
    const replicas = (await node.kube.list(pods, key)).items.map(({ metadata }) => metadata.name);
    const first = await leader();
    const standby = replicas.find((name) => name !== first);
    await until("the budget", () => evict(node.kube, { ...key, name: first }).catch(() => false));
    await expect(evict(node.kube, { ...key, name: standby })).rejects.toThrow("disruption budget");
    await until("a new leader", async () => ![first, undefined, ""].includes(await leader()));
  });
});
