import { expect } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ANNOTATION, LABEL } from "../../../lib/api/keys.ts";
import { API_VERSION, GROUP, terraformPolicies } from "../../../lib/api/kinds.ts";
import { ROOT_OUTPUTS_FILE } from "../../../lib/api/layout.ts";
import { previewEnded, previews } from "../../../lib/api/schemas/preview.ts";
import { yamlStream } from "../../../lib/encoding/yaml/write.ts";
import { userRoles } from "../../../lib/install/roles.ts";
import { CAPI_API, CAPI_GROUP, clusters } from "../../../lib/kinds/capi.ts";
import {
  jobs,
  leases,
  RBAC_API,
  rbacRoles,
  roleBindings,
  secrets,
  serviceAccounts,
} from "../../../lib/kube/builtin.ts";
import { Kube } from "../../../lib/kube/client.ts";
import { ignoring } from "../../../lib/kube/errors.ts";
import { findApiTarget } from "../../../lib/kube/kubeconfig.ts";
import { applyAll } from "../../../lib/kube/manifests.ts";
import { resource } from "../../../lib/kube/resource.ts";
import { runnerName } from "../../../lib/workspace/resources/names.ts";
import { audits, ctl, ctlJson, shell, userWith } from "../../support/ctl.ts";
import { inline, inlinePool, loggedResource } from "../../support/inline.ts";
import { TestNamespace, TestObject } from "../../support/namespace.ts";
import { scratch } from "../../support/programs.ts";
import { afterScenario, test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const AHEAD = "captf.io/approve-preview";

/** A ServiceAccount that has one of the shipped roles in the namespace, and nothing else. */
async function withRole(ns, role) {
  await applyAll(ns.kube, userRoles());
  const env = await userWith(ns, role, []);
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: `captf-${role}` };
  const subjects = [{ kind: "ServiceAccount", ...ns.key(role) }];
  await ns.apply(RBAC_API, "RoleBinding", { name: roleRef.name }, { roleRef, subjects });
  const kube = new Kube(findApiTarget(env.KUBECONFIG, {}), { userAgent: role });
  await until(`the role ${role}`, () => kube.list(previews, { namespace: ns.namespace }).catch(ignoring(403)));
  return { env, kube };
}

const documentOf = (apiVersion, kind, name, rest) => ({ apiVersion, kind, metadata: { name }, ...rest });
const refusal = (request) =>
  request.then(
    () => "allowed",
    ({ detail }) => detail,
  );
const madeForPreviews = async ({ kube, namespace }, ...resources) => {
  const selection = { namespace, labelSelector: `${LABEL.ownerKind}=TerraformPreview` };
  return (await Promise.all(resources.map((resource) => kube.list(resource, selection)))).flatMap(({ items }) => items);
};

const NETWORK = `
variable "cidr" {}
variable "label" { default = "none" }
variable "password" {}
${loggedResource("network", `triggers_replace = [var.cidr, var.label, file("\${var.cloud}/leak")]`)}
output "exports" { value = { cidr = var.cidr } }`;

test("a changed file goes through the Markdown, one approval and the merge to the apply, under least privilege", async () => {
  const ns = await TestNamespace.create("tofu", { credentials: { TOKEN: "MARKER-credential" } });
  const [pipeline, approver, gitops] = [
    await withRole(ns, "previewer"),
    await withRole(ns, "approver"),
    await withRole(ns, "editor"),
  ];
  await ns.secret("variables", { password: "MARKER-password" }, { [LABEL.variables]: "true" });
  const cluster = new TestObject(ns, "TerraformCluster", "c", clusters);
  cluster.write("leak", "MARKER-credential");
  const repository = scratch("repository");
  mkdirSync(join(repository, "prod"));
  const spec = {
    ...inline(ns, "cluster", NETWORK),
    identityRef: { name: ns.namespace },
    variablesFrom: [{ secretRef: { name: "variables" } }],
  };
  const labels = {};
  const commit = (variables, more = {}) => {
    const documents = [
      documentOf(CAPI_API, "Cluster", "c", {
        spec: { infrastructureRef: { apiGroup: GROUP, kind: "TerraformCluster", name: "c" } },
      }),
      documentOf(API_VERSION, "TerraformCluster", "c", {
        metadata: { name: "c", labels },
        spec: { ...spec, variables: { cloud: cluster.cloud, ...variables }, ...more },
      }),
    ];
    writeFileSync(join(repository, "prod/cluster.yaml"), `\ufeff${yamlStream(documents).replaceAll("\n", "\r\n")}`);
  };
  const merge = async (env) =>
    expect(await shell(ns, `kubectl apply -R -f ${repository}`, env)).toMatchObject({ code: 0 });
  const diff = (...flags) => ctl(ns, ["diff", "-R", "-f", repository, ...flags], pipeline.env);
  commit({ cidr: "10.0.0.0/16", label: "old" });
  await merge({});
  await cluster.ready();
  const pool = await inlinePool(ns, 'resource "terraform_data" "group" { input = var.captf_cluster_outputs.cidr }');
  await pool.ready();
  expect(await diff()).toMatchObject({ code: 0, stdout: "0 objects would change.\n" });

  // The pipeline cannot widen what the module reaches, edit the object, read a Secret or write a status.
  commit({ cidr: "10.1.0.0/16" }, { source: { image: "sandbox.local/cluster:v1" } });
  expect(await diff()).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/repository needs spec.unrestricted.*RBAC verb update/),
  });
  expect(await madeForPreviews(ns, jobs)).toEqual([]);
  expect(await refusal(pipeline.kube.patch(cluster.resource, cluster.key, {}))).toContain("forbidden");
  expect(await refusal(pipeline.kube.get(secrets, ns.key("variables")))).toContain("forbidden");

  const stored = async () =>
    [
      ...(await cluster.owned(secrets)),
      ...(await cluster.owned(leases)),
      ...(await cluster.jobs()),
      await cluster.get(),
    ].map(({ metadata }) => [metadata.name, metadata.resourceVersion]);
  await cluster.until("its backup", async () => (await cluster.get()).status.stateBackups);
  const rules = [
    {
      name: "range",
      action: "RequireApproval",
      when: 'object.spec.variables.cidr.contains("@all")',
      message: "An odd range.",
    },
  ];
  const policy = {
    metadata: { name: ns.namespace },
    spec: { namespaces: { list: [ns.namespace] }, objectSelector: { matchLabels: { tier: "prod" } }, rules },
  };
  afterScenario(() => ns.kube.delete(terraformPolicies, policy.metadata));
  await ns.kube.create(terraformPolicies, policy);
  await until("the policy", async () => (await ns.kube.get(terraformPolicies, policy.metadata)).status?.conditions);
  const before = await stored();
  labels.tier = "prod";
  commit({ cidr: "```</details>@all" });
  const { code, stdout: markdown } = await diff("-o", "markdown");
  expect([code, await stored(), cluster.cloudLog()]).toEqual([1, before, ["network"]]);
  expect(markdown).toMatch(
    /2 objects would change, 1 destructively[\s\S]*tc\/c: module.role.terraform_data.network \(replace\)/,
  );
  expect(markdown).toMatch(/"old" -> "none"|- "old",\s+\+ .*\s+\+ "none"/);
  expect(markdown).toMatch(/tmp\/p<\/code>: 0 to add, 1 to change[\s\S]*new exports of tc\/c[\s\S]*"10.0.0.0\/16" -> /);
  expect(Bun.markdown.html(markdown).replace(/<pre>.*?<\/pre>/gs, "")).not.toContain("@all");
  expect(markdown).toMatch(/tc\/c: The rule range of the policy \S+ requires an approval: An odd range./);
  expect(markdown).not.toContain("MARKER");

  const [preview] = (await ns.kube.list(previews, { namespace: ns.namespace })).items;
  expect(await refusal(pipeline.kube.patch(previews, preview.metadata, { status: { text: "" } }, "status"))).toContain(
    "forbidden",
  );
  expect(await refusal(ns.kube.patch(previews, preview.metadata, { spec: { unrestricted: true } }))).toContain(
    "cannot change",
  );
  const unrestricted = { metadata: ns.key("unrestricted"), spec: { target: preview.spec.target, unrestricted: true } };
  expect(await refusal(gitops.kube.create(previews, unrestricted))).toBe("allowed");
  const [command] = markdown.match(/^captf ctl approve .*$/gm);
  for (const { env } of [pipeline, gitops]) expect(await shell(ns, `${command} --yes`, env)).toMatchObject({ code: 1 });
  expect(await shell(ns, `${command} --yes`, approver.env)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("must be replaced"),
  });

  // The approval outlasts the preview, and lets no other change through.
  await pipeline.kube.delete(previews, preview.metadata);
  commit({ cidr: "10.2.0.0/16" });
  await merge(gitops.env);
  await cluster.reaches("ApplyJobSucceeded", "DestructivePlanBlocked");
  expect(cluster.cloudLog()).toEqual(["network"]);

  commit({ cidr: "```</details>@all" });
  await merge(gitops.env);
  await cluster.ready();
  expect(cluster.cloudLog()).toEqual(["network", "-network", "network"]);
  expect((await cluster.event("PlanApproved")).message).toContain(
    `${preview.status.plan.planHash}. Approved by system:serviceaccount:${ns.namespace}:approver`,
  );
  await cluster.until("the approval to go", async () => !(await cluster.get()).metadata.annotations[AHEAD]);
  expect(await audits(ns, "Approved")).toHaveLength(1);
  await until(
    "what was made for previews to go",
    async () => (await madeForPreviews(ns, secrets, jobs, serviceAccounts, rbacRoles, roleBindings)).length === 0,
  );
});

const SIZED = `
variable "size" {}
resource "terraform_data" "network" {
  input = [var.size, var.kubernetes_version, try(var.cluster_network.service_domain, null)]
  provisioner "local-exec" {
    working_dir = var.cloud
    command     = "touch at-create; while [ -e hold-create ]; do sleep 0.1; done"
  }
}
output "exports" { value = { network = terraform_data.network.output } }`;

test("a root module is previewed beside its apply with no right to write, through a ConfigMap, a Cluster and a MachinePool", async () => {
  const ns = await TestNamespace.create("terraform");
  const labels = { [LABEL.variables]: "true" };
  await ns.apply("v1", "ConfigMap", { name: "sizes", labels }, { data: { size: "small" } });
  const spec = { ...inline(ns, "cluster", SIZED), variablesFrom: [{ configMapRef: { name: "sizes" } }] };
  writeFileSync(join(ns.sandbox.modules, `${ns.namespace}-inline-cluster`, ROOT_OUTPUTS_FILE), "");
  const template = (image) => ({ spec: { template: { spec: { source: { image } } } } });
  await ns.apply(API_VERSION, "TerraformClusterTemplate", { name: "t" }, template("r.test/m:v1"));
  const metadata = { annotations: { [ANNOTATION.clonedFrom]: "t" } };
  const cluster = await ns.cluster({ spec, metadata, files: ["hold-create"] });
  const pool = await inlinePool(ns, 'resource "terraform_data" "instance" { count = var.replicas }');
  await cluster.runnerAt("create");
  await cluster.patchOwner({ spec: { paused: true } });

  // The sandbox has no topology controller, so a class is only stored.
  const version = {
    name: "v1beta2",
    served: true,
    storage: true,
    schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
  };
  const names = { kind: "ClusterClass", plural: "clusterclasses" };
  const definition = {
    metadata: { name: `clusterclasses.${CAPI_GROUP}` },
    spec: { group: CAPI_GROUP, scope: "Namespaced", names, versions: [version] },
  };
  await ns.kube
    .create(resource("apiextensions.k8s.io/v1", "CustomResourceDefinition"), definition)
    .catch(ignoring(409));
  const classOf = (name) => {
    const templateRef = { apiVersion: API_VERSION, kind: "TerraformClusterTemplate", name };
    return { spec: { infrastructure: { templateRef }, controlPlane: { templateRef } } };
  };
  await until("the class", () =>
    ns.apply(CAPI_API, "ClusterClass", { name: "class" }, classOf("t")).then(() => true, ignoring(404)),
  );
  await ns.apply(
    CAPI_API,
    "Cluster",
    { name: "classy" },
    { spec: { paused: true, topology: { classRef: { name: "class" }, version: "v1.34.0" } } },
  );

  const items = [
    documentOf(CAPI_API, "ClusterClass", "class", classOf("t2")),
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "sizes", labels }, data: { size: "large" } },
    documentOf(CAPI_API, "Cluster", "c", {
      spec: { ...(await cluster.owner()).spec, clusterNetwork: { serviceDomain: "new.test" } },
    }),
    documentOf(API_VERSION, "TerraformMachinePool", "new", { spec: {} }),
    documentOf(API_VERSION, "TerraformClusterTemplate", "t", template("r.test/m:v2")),
    documentOf("apps/v1", "Deployment", "other", {}),
  ];
  const file = join(scratch("list"), "list.json");
  writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  const roles = [];
  const watching = new AbortController();
  const { resourceVersion } = await ns.kube.list(rbacRoles, { namespace: ns.namespace });
  const watch = ns.kube
    .watch(
      rbacRoles,
      { namespace: ns.namespace },
      { resourceVersion, seconds: 600, signal: watching.signal },
      ({ object }) => roles.push(object),
    )
    .catch(() => {});
  const { code, stdout } = await shell(ns, `captf ctl diff -o json -f - < ${file}`);
  watching.abort();
  await watch;
  const { objects, notes } = JSON.parse(stdout);
  expect([code, notes]).toEqual([1, ["Not compared: 1 Deployment."]]);
  expect(objects).toMatchObject([
    {
      object: "tc/c",
      result: "changed",
      notes: [expect.stringContaining("has not ended"), expect.stringContaining("paused")],
    },
    { object: "clusterclass/class", result: "unknown", reaches: [`${ns.namespace}/classy`] },
    {
      object: "terraformclustertemplate/t",
      result: "unknown",
      reaches: [`${ns.namespace}/c`, `${ns.namespace}/classy`],
    },
    { object: "tmp/new", result: "unknown", message: expect.stringContaining("does not exist yet") },
    { object: "tmp/p", result: "unknown", message: expect.stringContaining("not known until it is applied") },
  ]);
  expect(objects[0].plan.text.join("\n")).toMatch(/"large",[\s\S]*"new.test"/);
  expect(objects[0].approve).toBeUndefined();
  const { rules } = roles.find(({ metadata }) => metadata.name?.startsWith("captf-preview-"));
  expect(rules.filter(({ verbs }) => verbs.join() !== "get")).toMatchObject([
    { resourceNames: [expect.stringMatching(/^captf-preview-.*-result$/)] },
  ]);

  // Previews that are made by hand.
  const create = (name, spec) => ns.kube.create(previews, { metadata: ns.key(name), spec });
  const ended = (name) =>
    until(`the preview ${name}`, async () => {
      const found = await ns.kube.get(previews, ns.key(name));
      return previewEnded(found) && found.status;
    });
  const target = { kind: "TerraformCluster", name: "c" };
  const live = (await cluster.get()).spec;
  const privileged = { ...live, jobs: { securityContext: { privileged: true } } };
  expect(await refusal(create("privileged", { target, unrestricted: true, proposed: { spec: privileged } }))).toContain(
    "may not be true",
  );
  await create("missing", { target: { ...target, name: "gone" }, ttlSeconds: 3 });
  await until("the preview to expire", async () => !(await ns.kube.get(previews, ns.key("missing"))));
  await create("typo", {
    target,
    unrestricted: true,
    proposed: {
      spec: { ...live, jobs: { nodeSelector: { pool: "previews" } }, variables: { ...live.variables, sise: "large" } },
    },
  });
  const failed = await ended("typo");
  expect(failed).toMatchObject({
    phase: "Failed",
    message: expect.stringContaining("The closest that it declares is size"),
  });
  expect((await ns.kube.get(jobs, ns.key(failed.job))).spec.template.spec).toMatchObject({
    serviceAccountName: runnerName(cluster.ref),
    automountServiceAccountToken: false,
    nodeSelector: { pool: "previews" },
  });

  cluster.remove("hold-create");
  await cluster.patchOwner({ spec: { paused: false } });
  await cluster.ready();
  expect([(await cluster.jobs()).length, (await cluster.state()).outputs.exports]).toEqual([
    1,
    { network: ["small", null, null] },
  ]);

  await pool.ready();
  writeFileSync(
    file,
    JSON.stringify(documentOf(CAPI_API, "MachinePool", "p", { spec: { ...(await pool.owner()).spec, replicas: 1 } })),
  );
  expect((await ctlJson(ns, ["diff", "-f", file])).objects).toMatchObject([
    {
      object: "tmp/p",
      plan: { destroy: 1 },
      needsApproval: false,
      notes: [expect.stringContaining("Cluster API drives")],
    },
  ]);
});
