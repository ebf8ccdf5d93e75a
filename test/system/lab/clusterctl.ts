import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { writeClusterctlRelease } from "../../../scripts/clusterctl.ts";
import { mustRun, scratch } from "../../support/programs.ts";
import { goPrograms } from "./go.ts";

export const MANAGER_IMAGE = "sandbox.local/captf:released";
export const OFFLINE = { CLUSTERCTL_DISABLE_VERSIONCHECK: "true", GOPROXY: "off" };

let release: string | undefined;

/** Runs clusterctl with CAPTF's release as a local repository. */
export async function clusterctl(args, { variables = {}, providers = [], ...settings } = {}) {
  release ??= join(writeClusterctlRelease(scratch("repository"), MANAGER_IMAGE), "infrastructure-components.yaml");
  const config = {
    providers: [{ name: "terraform", type: "InfrastructureProvider", url: release }, ...providers],
    "cert-manager": { externallyProvisioned: "true", timeout: "1m" },
    ...settings,
  };
  const file = join(scratch("clusterctl"), "clusterctl.yaml");
  writeFileSync(file, stringify(config));
  return mustRun([join(await goPrograms(), "bin/clusterctl"), ...args, "--config", file], {
    env: { ...OFFLINE, ...variables },
  });
}
