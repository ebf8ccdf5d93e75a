import { CAPTF, testEnv } from "../support/programs.ts";
import { median, timed, upTo } from "./measure.ts";

/** Runs the two in turns, and compares their medians. */
async function compare({ home }, samples, ours, theirs) {
  const env = { ...(await testEnv()), KUBECONFIG: home.kubeconfig() };
  const time = (command) =>
    timed(async () => {
      const code = await Bun.spawn(command, { env, stdout: "ignore" }).exited;
      if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}`);
    });
  const [captf, kubectl] = [[], []];
  for (const _ of upTo(samples)) {
    captf.push(await time([CAPTF, "ctl", ...ours]));
    kubectl.push(await time(["kubectl", ...theirs]));
  }
  return { captfMs: median(captf), kubectlMs: median(kubectl), ratio: median(captf) / median(kubectl) };
}

export const helpRatio = (sandbox) => compare(sandbox, 31, ["--help"], ["version", "--client"]);

const KINDS = "clusters,terraformclusters,terraformmachines,terraformmachinepools,kubernetesapplies";
export const statusRatio = (sandbox) => compare(sandbox, 3, ["status", "-A"], ["get", KINDS, "-A"]);
