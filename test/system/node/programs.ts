import { join } from "node:path";
import { installPinned } from "../../../lib/sandbox/programs.ts";
import { installGlibc } from "../../../scripts/manager-image.ts";
import { pinnedPrefix } from "../../support/programs.ts";
import { cranePrefix } from "../../support/registry.ts";
import { debianRoot } from "../lab/debian.ts";

export async function oldGlibc() {
  const prefix = await installPinned(console.error, "an old glibc", ["sysroot_linux-64=2.17"]);
  return join(prefix, "x86_64-conda-linux-gnu/sysroot");
}

/** Everything that needs the network, which the lab lacks. */
export async function installPrograms() {
  for (const install of [pinnedPrefix, cranePrefix, debianRoot, oldGlibc]) await install();
  await installGlibc("amd64");
}
