import { expect, test } from "bun:test";
import { poolAdapter } from "../../../lib/kinds/pool.ts";
import { MAIN_FILE, VALUES_FILE, valuesIn } from "../../../lib/workspace/inputs/render.ts";

const APPLIED = {
  bootstrap_data: "a",
  bootstrap_format: "cloud-config",
  replicas: 1,
  autoscaling: { enabled: false },
  kubernetes_version: "v1",
  node_labels: {},
  captf_tags: {},
};
const root = { files: { [MAIN_FILE]: "{}", [VALUES_FILE]: JSON.stringify(APPLIED) }, image: "module:v1" };
const [token, size, version] = [{ bootstrap_data: "b" }, { replicas: 2 }, { kubernetes_version: "v2" }];

function described({ kind, inputs }) {
  const { bootstrap_data, replicas, kubernetes_version } = valuesIn(inputs.files);
  return `${kind} ${bootstrap_data} ${replicas} ${kubernetes_version}`;
}

test.each([
  ["nothing new", {}, undefined, []],
  ["a token and a size", { ...token, ...size }, undefined, ["bootstrap b 1 v1", "scaling a 2 v1"]],
  ["a token, a size and a version", { ...token, ...size, ...version }, undefined, ["scaling b 2 v2"]],
  ["an interrupted scaling", {}, "scaling", ["scaling a 1 v1"]],
  ["a token after an interrupted scaling", token, "scaling", ["bootstrap b 1 v1", "scaling a 1 v1"]],
  ["a size after an interrupted token", size, "bootstrap", ["bootstrap a 1 v1"]],
  ["a version after an interrupted token", version, "bootstrap", ["scaling a 1 v2"]],
])("a pool's steps for %s", (_name, changes, unfinished, expected) => {
  const { steps } = poolAdapter.drivenSteps(root, { ...APPLIED, ...changes }, unfinished);
  expect(steps.map(described)).toEqual(expected);
});
