import { join } from "node:path";
import { installPinned } from "../../../lib/sandbox/programs.ts";
import { installGlibc } from "../../../scripts/manager-image.ts";
import { pinnedPrefix } from "../../support/programs.ts";
import { cranePrefix } from "../../support/registry.ts";
import { debianRoot, fromDebianTesting } from "../lab/debian.ts";

export async function oldGlibc() {
  const prefix = await installPinned(console.error, "an old glibc", ["sysroot_linux-64=2.17"]);
  return join(prefix, "x86_64-conda-linux-gnu/sysroot");
}

/** Whether the node can mount images, and the manager uses that. */
export const IMAGE_VOLUMES = process.env.CAPTF_IMAGE_VOLUMES === "1";

/** The folder of containerd and its shim. Image volumes need version 2.1. */
export async function containerdPrograms() {
  return join(await (IMAGE_VOLUMES ? fromDebianTesting("containerd") : debianRoot()), "usr/bin");
}

/** Everything that needs the network, which the lab lacks. */
export async function installPrograms() {
  for (const install of [pinnedPrefix, cranePrefix, debianRoot, containerdPrograms, oldGlibc]) await install();
  await installGlibc("amd64");
}
