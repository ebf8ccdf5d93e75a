// npm run cluster: brings up the suite's cluster, and opens a shell beside it.
import { dirname } from "node:path";
import { CAPTF, testEnv } from "../../support/programs.ts";
import { goPrograms } from "../lab/go.ts";
import { whyNoLab } from "../lab/namespaces.ts";
import { Site } from "./support/site.ts";

if (!process.env.CAPTF_LAB) {
  console.error(`Cannot start a cluster: ${whyNoLab()}.`);
  process.exit(1);
}

console.error("Bringing up a cluster with three Nodes. This takes a few minutes.");
const site = await Site.create("default");
await site.bringUp();
console.error(`The cluster is ready. Try:
  captf ctl status
  clusterctl describe cluster c
  kubectl --kubeconfig $WORKLOAD get nodes
Leave this shell to end it all.`);

const env = {
  ...process.env,
  PATH: `${dirname(CAPTF)}:${await goPrograms()}/bin:${(await testEnv()).PATH}`,
  KUBECONFIG: site.sandbox.home.kubeconfig(),
  WORKLOAD: await site.kubeconfig(),
  CLUSTERCTL_DISABLE_VERSIONCHECK: "true",
  PS1: "lab$ ",
};
process.exit(await Bun.spawn(["bash", "--norc"], { env, stdio: ["inherit", "inherit", "inherit"] }).exited);
