import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { toYaml } from "../../../lib/api/manifests.ts";
import { writeClusterctlRelease } from "../../../scripts/clusterctl.ts";
import { mustRun, scratch } from "../../support/programs.ts";
import { CAPI_SOURCE, CLUSTERCTL } from "./requirements.ts";
import { upstreamRbac } from "./upstream.ts";

export const MANAGER_IMAGE = "sandbox.local/captf:released";

let configuration: object | undefined;

/** Names local repositories only: CAPTF's release, and a core provider that is Cluster API's RBAC. */
function configure() {
  const repository = scratch("repository");
  const release = writeClusterctlRelease(repository, MANAGER_IMAGE);
  const core = join(repository, "cluster-api/v1.14.0");
  mkdirSync(core, { recursive: true });
  cpSync(join(CAPI_SOURCE, "metadata.yaml"), join(core, "metadata.yaml"));
  writeFileSync(join(core, "core-components.yaml"), toYaml(upstreamRbac()));
  const providers = [
    { name: "cluster-api", type: "CoreProvider", url: join(core, "core-components.yaml") },
    { name: "terraform", type: "InfrastructureProvider", url: join(release, "infrastructure-components.yaml") },
  ];
  return { providers, "cert-manager": { externallyProvisioned: "true", timeout: "1m" } };
}

export function clusterctl(args, { variables = {}, settings = {} } = {}) {
  configuration ??= configure();
  const file = join(scratch("clusterctl"), "clusterctl.yaml");
  writeFileSync(file, stringify({ ...configuration, ...settings }));
  return mustRun([CLUSTERCTL, ...args, "--config", file], {
    env: { CLUSTERCTL_DISABLE_VERSIONCHECK: "true", GOPROXY: "off", ...variables },
  });
}
