import { command } from "./command.ts";

export const crds = command({
  description: "Print the CRDs and their admission policies, for kubectl apply -f -",
  examples: ["| kubectl apply -f -"],
  async run() {
    const { apiManifests, toYaml } = await import("../lib/api/manifests.ts");
    (await import("../lib/ctl/terminal.ts")).processTerminal().out.write(toYaml(apiManifests()));
    return 0;
  },
});
