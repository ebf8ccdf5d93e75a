import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../../lib/api/version.ts";
import { installation } from "../../../lib/install/index.ts";
import { parseManifests, parseYaml } from "../../../lib/kube/manifests.ts";
import { writeClusterctlRelease } from "../../../scripts/clusterctl.ts";
import { ROOT, scratch } from "../../support/programs.ts";

const image = "registry.test/captf:v1";
const repository = scratch("repository");
const folder = writeClusterctlRelease(repository, image);
const read = (name) => readFileSync(join(folder, name), "utf8");

test("the release folder is laid out as a local repository of clusterctl", () => {
  expect(folder).toBe(join(repository, "infrastructure-terraform", `v${VERSION}`));
  expect(readdirSync(folder).sort()).toEqual([
    "cluster-template-clusterclass.yaml",
    "cluster-template-machinepool.yaml",
    "cluster-template.yaml",
    "clusterclass-terraform.yaml",
    "infrastructure-components.yaml",
    "metadata.yaml",
  ]);
});

test("the metadata lists the series of this version", () => {
  const [major, minor] = VERSION.split(".").map(Number);
  expect(parseYaml(read("metadata.yaml"))[0].releaseSeries).toContainEqual({ major, minor, contract: "v1beta2" });
});

test("the components are the installation, with nothing that clusterctl would substitute", () => {
  const text = read("infrastructure-components.yaml");
  expect(text.match(/.*\$[${].*/g)).toBeNull();
  const components = parseManifests(text);
  expect(components).toMatchObject(JSON.parse(JSON.stringify(installation({ image }))));
  for (const { metadata } of components)
    expect(metadata.labels["cluster.x-k8s.io/provider"]).toBe("infrastructure-terraform");
});

test("the manual names every variable of the templates", () => {
  const manual = readFileSync(join(ROOT, "docs/guides/clusterctl.md"), "utf8");
  const templates = readdirSync(join(ROOT, "templates")).map(read).join("");
  const names = new Set([...templates.matchAll(/\$\{(\w+)/g)].map(([, name]) => name));
  expect(names).toContain("CLUSTER_NAME");
  expect([...names].filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
