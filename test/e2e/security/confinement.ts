import { expect } from "bun:test";
import { join } from "node:path";
import { jobs, pods } from "../../../lib/kube/builtin.ts";
import { base64, TestNamespace } from "../../support/namespace.ts";
import { ROOT } from "../../support/programs.ts";
import { test } from "../../support/scenario.ts";

test("a module's token reaches its own state and nothing else", async () => {
  const ns = await TestNamespace.create();
  const cluster = await ns.cluster();
  const machine = await ns.machine({
    variables: { script: `'${process.execPath}' '${join(ROOT, "test/fixtures/nosy.ts")}'` },
  });
  machine.write("targets.json", JSON.stringify({ own: machine.ref.suffix, other: cluster.ref.suffix }));
  await machine.ready();
  expect(JSON.parse(machine.read("answers.json"))).toEqual({
    "read its own state": 200,
    "read another state": 403,
    "read another Secret": 403,
    "read its recorded inputs": 403,
    "list Secrets": 403,
    "list Secrets everywhere": 403,
    "create a token Secret": 403,
    "apply a token Secret under a name of its own": 422,
    "read its run Lease": 403,
  });
});

test.each(["tofu", "terraform"])("what a module prints of its secrets is masked, under %s", async (runtime) => {
  const credentials = {
    CLOUD_TOKEN: "MARKER-credential",
    CLOUD_REGION: "plain-region-1",
    "key.json": '{"type": "account", "private_key": "MARKER-in-a-file"}',
    TF_CLI_ARGS: "-no-such-flag",
  };
  const ns = await TestNamespace.create(runtime, { credentials });
  await ns.externalCluster();
  const labels = { "captf.io/variables": "true" };
  await ns.secret("variables", { payload: 'MARKER-"variable"' }, labels);
  await ns.secret("environment", { key: "MARKER-environment" }, labels);
  const bootstrap = "#cloud-config\ntoken: MARKER-bootstrap\n";
  await ns.secret("bootstrap", { value: bootstrap });
  const env = [
    { name: "EXTRA", valueFrom: { secretKeyRef: { name: "environment", key: "key" } } },
    { name: "KEY_FILE", value: "/var/run/captf/credentials/key.json" },
  ];
  const script = `{ env; cat first "$KEY_FILE"; echo; tr , '\\n' < first | grep bootstrap_data | cut -d'"' -f4 | base64 -d; } | tee printed; false`;
  const machine = await ns.machine({
    spec: { variablesFrom: [{ secretRef: { name: "variables" } }], jobs: { env } },
    variables: { script },
  });
  await machine.reaches("ApplyJobSucceeded", "ApplyFailed");
  await machine.annotate({ "captf.io/hold": "" });

  for (const kind of ["credential", "in-a-file", '\\"variable', "environment", "bootstrap"])
    expect(machine.read("printed")).toContain(`MARKER-${kind}`);
  const logs = await machine.logs();
  expect(logs).toContain("CLOUD_TOKEN=***");
  expect(logs).toContain("CLOUD_REGION=plain-region-1");
  expect(logs).toContain("not passed to the runtime: TF_CLI_ARGS");
  const visible = [await machine.get(), await machine.events(), await machine.owned(jobs), await machine.owned(pods)];
  for (const text of [logs, JSON.stringify(visible), ns.sandbox.managerLog(), await ns.sandbox.metrics()]) {
    expect(text.split("\n").filter((line) => line.includes("MARKER") || line.includes(base64(bootstrap)))).toEqual([]);
  }
});
