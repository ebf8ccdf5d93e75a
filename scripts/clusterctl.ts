import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { VERSION } from "../lib/api/version.ts";
import { yamlStream } from "../lib/encoding/yaml/write.ts";
import { installation } from "../lib/install/index.ts";

const PROVIDER = "infrastructure-terraform";

/** clusterctl looks up the installed version here too, so a series is never removed. */
const METADATA = {
  apiVersion: "clusterctl.cluster.x-k8s.io/v1alpha3",
  kind: "Metadata",
  releaseSeries: [{ major: 0, minor: 1, contract: "v1beta2" }],
};

function components(image: string): string {
  return yamlStream(
    installation({ image }).map(({ metadata, ...rest }) => ({
      ...rest,
      metadata: { ...metadata, labels: { ...metadata.labels, "cluster.x-k8s.io/provider": PROVIDER } },
    })),
  );
}

/** Writes this version into `repository`, laid out as a local repository of clusterctl, and returns its folder. */
export function writeClusterctlRelease(repository: string, image: string): string {
  const folder = join(repository, PROVIDER, `v${VERSION}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  cpSync(join(import.meta.dir, "../templates"), folder, { recursive: true });
  writeFileSync(join(folder, "infrastructure-components.yaml"), components(image));
  writeFileSync(join(folder, "metadata.yaml"), stringify(METADATA));
  return folder;
}
