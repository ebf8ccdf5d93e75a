import { command } from "./command.ts";

export const crds = command({
  description: "Print the CRDs and their admission policies, for kubectl apply -f -",
  async run() {
    const { apiManifests, toYaml } = await import("../lib/api/manifests.ts");
    // Awaited, or the exit would cut the text short in a pipe. A reader that has left is no failure.
    await Bun.write(Bun.stdout, toYaml(apiManifests())).catch((error) => {
      if (error.code !== "EPIPE") throw error;
    });
    return 0;
  },
});
