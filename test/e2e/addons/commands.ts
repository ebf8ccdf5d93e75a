import { describe, expect } from "bun:test";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { ADDON } from "../../../lib/api/addons.ts";
import { jobs, rbacRoles, secrets, serviceAccounts } from "../../../lib/kube/builtin.ts";
import { ClusterPair, configMap, yamlOf } from "../../support/addons.ts";
import { ctlJson, shell } from "../../support/ctl.ts";
import { startManager } from "../../support/manager.ts";
import { scratch } from "../../support/programs.ts";
import { test } from "../../support/scenario.ts";

const commandImage = "sandbox.local/empty:v1";
const sh = (script, rest = {}) => ({ args: ["sh", "-c", script], ...rest });
const owned = async ({ kube, namespace }, resource) =>
  (await kube.list(resource, { namespace, labelSelector: ADDON.label })).items;

describe.concurrent("an add-on's command", () => {
  test("runs in a Job with the target's kubeconfig and the images, and deleteCmd undoes it", async () => {
    const pair = await ClusterPair.create();
    const { ns } = pair;
    const dir = realpathSync(scratch());
    await pair.imageMap("app", { selector: "app" }, "built.test/app:1");
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData: { password: "hunter2" } };
    const apply =
      'echo "$PWD $TILT_IMAGE_0 $TILT_IMAGE_MAP_0" >> applied; echo "$MANIFEST" | kubectl apply -f - -o yaml';
    const addon = await pair.addon({
      commandImage,
      imageMaps: ["app"],
      applyCmd: sh(apply, { dir, env: [`MANIFEST=${yamlOf(configMap("made", { pair: "a=b" }), secret)}`] }),
      deleteCmd: sh("kubectl delete configmap made && echo done > deleted", { dir }),
      jobs: { podLabels: { team: "a" } },
    });
    const result = await addon.result();
    expect(result).toMatchObject([
      { metadata: { uid: (await pair.live(configMap("made"))).metadata.uid }, data: { pair: "a=b" } },
      { kind: "Secret" },
    ]);
    expect(JSON.stringify(result)).not.toMatch(/hunter2|aHVudGVyMg/);
    expect(readFileSync(join(dir, "applied"), "utf8")).toBe(`${dir} built.test/app:1 app\n`);
    const [job] = await owned(ns, jobs);
    expect(job.spec.template.metadata.labels.team).toBe("a");
    expect(JSON.stringify(job)).not.toContain("hunter2");
    expect([(await owned(ns, secrets)).length, await owned(ns, rbacRoles), await owned(ns, serviceAccounts)]).toEqual([
      1,
      [],
      [],
    ]);

    await addon.erase();
    expect([readFileSync(join(dir, "deleted"), "utf8"), await pair.present("made")]).toEqual(["done\n", []]);
    expect(await pair.live(secret)).toBeDefined();
  });

  test("that cannot start, fails, prints no YAML or takes too long says so, and what it printed is removed", async () => {
    const pair = await ClusterPair.create();
    const { ns } = pair;
    const addon = await pair.addon({ commandImage: "sandbox.local/absent", applyCmd: sh("true") });
    expect((await addon.reaches("Ready", "JobCannotStart")).message).toContain("sandbox.local/absent");
    const fails = async (spec, cause) => {
      await addon.patch({ spec: { commandImage, ...spec } });
      expect((await addon.reaches("Ready", "ApplyFailed")).message).toMatch(cause);
    };
    await fails(
      { applyCmd: sh("echo first >&2; kubectl config view --raw | grep token: >&2; exit 3") },
      /^sh exited with 3: token: \*\*\*$/,
    );
    await fails({ applyCmd: { args: ["absent-program"] } }, /^cannot start absent-program/);
    await fails({ applyCmd: sh("echo configmap/made created") }, /must print the YAML/);
    await fails({ applyCmd: sh("sleep 600 & wait"), timeout: "1s" }, /^sh timed out after 1 s/);
    await addon.until("explain to lead to the log", async () => {
      const [first] = (await ctlJson(ns, ["explain", "kapp/a"])).remedies;
      return first && (await shell(ns, first.command)).stdout.includes("captf: sh timed out");
    });

    await addon.patch({ spec: { timeout: null, applyCmd: sh("kubectl create configmap made -o yaml") } });
    await addon.ready();
    await addon.erase();
    expect(await pair.present("made")).toEqual([]);
  });

  test("waits for a slot under --max-active-jobs, and holds one while it runs", async () => {
    const pair = await ClusterPair.create("unmanaged");
    await using manager = await startManager(pair.ns, ["--max-active-jobs=1"]);
    const dir = scratch();
    const applyCmd = sh("touch began; until [ -e end ]; do sleep 0.2; done", { dir });
    await pair.ns.externalCluster();
    const first = await pair.ns.machine({ name: "first", files: ["hold-create"] });
    await first.runnerAt("create");
    const addon = await pair.addon({ commandImage, applyCmd, timeout: "10m" });
    await addon.reaches("Ready", "WaitingForJobSlot");
    expect(await owned(pair.ns, jobs)).toEqual([]);

    first.remove("hold-create");
    await addon.until("the command", () => Bun.file(join(dir, "began")).exists());
    const second = await pair.ns.machine({ name: "second" });
    await second.reaches("ApplyJobSucceeded", "WaitingForJobSlot");
    expect(await manager.metrics()).toContain('captf_jobs_active{kind="KubernetesApply",op="apply"} 1');
    await Bun.write(join(dir, "end"), "");
    await Promise.all([addon.ready(), second.ready()]);
  });

  test("whose pod cannot start gives up its Job, and so its slot", async () => {
    const pair = await ClusterPair.create();
    const addon = await pair.addon({ commandImage: "sandbox.local/absent", applyCmd: sh("true") });
    await addon.reaches("Ready", "JobCannotStart");
    const [{ metadata }] = await owned(pair.ns, jobs);
    expect((await addon.event("AddonFailed")).message).toContain("sandbox.local/absent");
    await addon.until("the Job to go", async () => !(await pair.ns.kube.get(jobs, metadata)));
  });

  test("whose Job is deleted runs again", async () => {
    const pair = await ClusterPair.create();
    const dir = scratch();
    const addon = await pair.addon({
      commandImage,
      applyCmd: sh("[ -e began ] || { touch began; sleep 600; }", { dir }),
      timeout: "10m",
    });
    await addon.until("the command", () => Bun.file(join(dir, "began")).exists());
    await pair.ns.kube.delete(jobs, (await owned(pair.ns, jobs))[0].metadata);
    await addon.ready();
    expect(await addon.events("AddonJobCreated")).toHaveLength(2);
  });
});
