import { writeAll } from "../lib/term/terminal.ts";
import { command } from "./command.ts";

export async function printManifests(manifests: object[]): Promise<undefined> {
  writeAll(1, (await import("../lib/encoding/yaml/write.ts")).yamlStream(manifests));
}

export const crds = command({
  meta: { description: "Print the CRDs and their admission policies, for kubectl apply -f -" },
  examples: ["| kubectl apply -f -"],
  run: async () => printManifests((await import("../lib/install/index.ts")).apiManifests()),
});
