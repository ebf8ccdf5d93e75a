import { machinePools } from "../../../lib/kinds/capi.ts";
import { TestNamespace, TestObject } from "../../support/namespace.ts";
import { nodeCluster } from "./cluster.ts";
import { pushModule } from "./images.ts";
import { NODE_IP } from "./network.ts";

/** Needs a provider, and no shell. */
export const RANDOM = 'resource "random_id" "own" { byte_length = 4 }\n';

/** Tells the cloud of "first", runs var.script, and tells it of "second". */
const SCRIPTED = `
variable "url" { type = string }
variable "script" { default = "true" }
resource "terraform_data" "first" {
  provisioner "local-exec" { command = "wget -qO- \${var.url}/first" }
}
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "\${var.script} && wget -qO- \${var.url}/second" }
}
`;

const images = new Map();

/** Each image is built once. */
export async function moduleImage(name, role, options = {}) {
  const { registry } = await nodeCluster();
  if (!images.has(name)) images.set(name, pushModule(registry, name, role, options));
  return images.get(name);
}

export async function scriptedImage() {
  return moduleImage("scripted:v1", "machine", { more: SCRIPTED, base: (await nodeCluster()).bases.musl });
}

/** What modules call. It notes each path, and answers /gate only once `open` has been called. */
export function startCloud() {
  const calls = [];
  const gate = Promise.withResolvers();
  const server = Bun.serve({
    hostname: NODE_IP,
    port: 0,
    idleTimeout: 0,
    async fetch({ url }) {
      const path = new URL(url).pathname.slice(1);
      calls.push(path);
      if (path === "gate") await gate.promise;
      return new Response("");
    },
  });
  return { url: server.url.origin, calls, open: gate.resolve, [Symbol.dispose]: () => server.stop(true) };
}

/** The node has two cores, and a pod that waits for one is reported as rejected. */
const SMALL = { resources: { requests: { cpu: "50m" } } };

/** The options of TestNamespace's makers, for an image whose module has no directory to work in. */
export const running = (image, variables = undefined, spec = {}) => ({
  spec: { source: { image }, variables, ...spec, jobs: { ...SMALL, ...spec.jobs } },
});

export async function nodeNamespace() {
  return TestNamespace.create(await nodeCluster());
}

export function poolIn(ns, options) {
  const template = (infrastructureRef) => ({
    spec: { clusterName: "c", bootstrap: { dataSecretName: "bootstrap" }, infrastructureRef },
  });
  const pool = new TestObject(ns, "TerraformMachinePool", "p", machinePools);
  return ns.create(pool, "", options, (ref) => ({ clusterName: "c", replicas: 2, template: template(ref) }));
}
