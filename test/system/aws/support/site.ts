import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { mirrorProviders } from "../../../../lib/module/provider-mirror.ts";
import { startControllers } from "../../../../lib/sandbox/control-plane.ts";
import { TestNamespace } from "../../../support/namespace.ts";
import { scratch, testEnv } from "../../../support/programs.ts";
import { installClusterApi } from "../../lab/cluster-api.ts";
import { OFFLINE } from "../../lab/clusterctl.ts";
import { goPrograms } from "../../lab/go.ts";
import { MachineHost } from "../../lab/machine/host.ts";
import { addHost } from "../../lab/network.ts";
import { WorkloadCluster } from "../../lab/workload.ts";
import { NodeCluster } from "../../node/cluster.ts";
import { NODE_IP } from "../../node/network.ts";
import { awsProvider } from "../programs.ts";
import { runInstances } from "./instances.ts";
import { startPodIdentityWebhook } from "./irsa.ts";
import { Moto } from "./moto.ts";
import { Tutorial } from "./tutorial.ts";

/** Where pods reach moto. It notes the claims of each token that is traded for a role. */
function startEndpoint(moto) {
  const claims = [];
  const server = Bun.serve({
    hostname: NODE_IP,
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { method, headers, url } = request;
      const body = ["GET", "HEAD"].includes(method) ? undefined : await request.bytes();
      const token = new URLSearchParams(Buffer.from(body ?? []).toString()).get("WebIdentityToken");
      if (token) claims.push(JSON.parse(Buffer.from(token.split(".")[1], "base64url")));
      return fetch(url.replace(/^http:\/\/[^/]+/, moto.url), { method, headers, body });
    },
  });
  server.unref();
  // The SDK puts the account's ID in front of this service's host, which therefore cannot be an address.
  addHost("123456789012.moto.test", NODE_IP);
  const env = {
    AWS_ENDPOINT_URL: server.url.origin,
    // The provider trades a token for a role before it reads the variable above.
    AWS_ENDPOINT_URL_STS: server.url.origin,
    AWS_ENDPOINT_URL_S3_CONTROL: `http://moto.test:${server.port}`,
    AWS_EC2_METADATA_DISABLED: "true",
  };
  return { env, claims };
}

/** With this, `init` finds the AWS provider on disk and asks no registry. */
async function cliConfig() {
  const [mirror, file] = [scratch("mirror"), join(scratch("tofu"), "tofurc")];
  mirrorProviders([await awsProvider()], mirror);
  writeFileSync(file, `provider_installation {\n  filesystem_mirror {\n    path = "${mirror}"\n  }\n}\n`);
  return file;
}

/** What the tutorial asks its reader to have: a management cluster with Cluster API, a registry, programs and AWS. */
export async function startSite() {
  const [node, moto] = await Promise.all([new NodeCluster().start(), Moto.start()]);
  startControllers(node.launcher, node.programs);
  const [host] = await Promise.all([
    MachineHost.start(node.registry),
    installClusterApi(node),
    startPodIdentityWebhook(node),
  ]);
  void runInstances(moto, host);
  const { PATH, HOME } = await testEnv();
  const tutorial = new Tutorial({
    ...OFFLINE,
    HOME,
    PATH: `${PATH}:${await goPrograms()}/bin`,
    KUBECONFIG: node.home.kubeconfig(),
    TF_CLI_CONFIG_FILE: await cliConfig(),
    npm_config_update_notifier: "false",
  });
  const ns = Object.assign(new TestNamespace(), {
    sandbox: node,
    kube: node.kube,
    namespace: "default",
    cloud: scratch(),
  });
  return { node, moto, tutorial, endpoint: startEndpoint(moto), cluster: new WorkloadCluster(ns, "demo", host) };
}
