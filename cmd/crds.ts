import { command } from "./command.ts";

export const crds = command({
  meta: { description: "Print the CRDs and their admission policies, for kubectl apply -f -" },
  examples: ["| kubectl apply -f -"],
  async run() {
    const { apiManifests } = await import("../lib/install/api.ts");
    const { yamlStream: yamlDocuments } = await import("../lib/encoding/yaml/write.ts");
    (await import("../lib/term/terminal.ts")).processTerminal().out.write(yamlDocuments(apiManifests()));
    return 0;
  },
});
