import { minioPrefix } from "../../support/minio.ts";
import { pinnedPrefix } from "../../support/programs.ts";
import { cranePrefix } from "../../support/registry.ts";
import { debianRoot } from "../lab/debian.ts";
import { goPrograms } from "../lab/go.ts";

/** Everything that needs the network, which the lab lacks. */
export async function installPrograms() {
  for (const install of [pinnedPrefix, cranePrefix, debianRoot, goPrograms, minioPrefix]) await install();
}
