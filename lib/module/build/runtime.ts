import { readFileSync, realpathSync, statSync } from "node:fs";
import type { RuntimeName } from "../../api/contract.ts";
import { messageOf } from "../../kube/errors.ts";
import { HOST_ARCHITECTURE } from "../../oci/manifest.ts";
import { locateRuntime, OLDEST_MINOR } from "../runtimes.ts";
import { elfRequirements } from "./elf.ts";

export interface RuntimeBinary {
  path: string;
  name: RuntimeName;
  version: string;
}

/** Runs without the user's environment, as in the image, so that a version manager's shim fails here too. */
function versionLine(path: string, home: string): string {
  try {
    const env = { HOME: home, CHECKPOINT_DISABLE: "1" };
    return Bun.spawnSync([path, "version"], { cwd: home, env, timeout: 60_000 }).stdout.toString();
  } catch (cause) {
    throw new Error(`cannot run ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** The program that goes into the image also fetches what goes with it, so it has to run both here and there. */
function findRuntime(wanted: string | undefined, scratch: string): RuntimeBinary {
  if (process.platform !== "linux")
    throw new Error("this machine's runtime cannot run in a Linux image; build on Linux, in CI or in a container");
  const path = realpathSync(locateRuntime(wanted));
  if (elfRequirements(path)?.architecture !== HOST_ARCHITECTURE)
    throw new Error(
      `${path} cannot run in the image: it is not a binary for linux/${HOST_ARCHITECTURE}; pass the real one with --runtime PATH`,
    );
  const [, product, version] = /^(OpenTofu|Terraform) v(\d+\.\d+\.\d+\S*)/m.exec(versionLine(path, scratch)) ?? [];
  if (!version) throw new Error(`${path} is neither OpenTofu nor Terraform; pass the real binary with --runtime PATH`);
  const name = product === "OpenTofu" ? "tofu" : "terraform";
  const oldest = `1.${OLDEST_MINOR[name]}.0`;
  if (Bun.semver.order(version, oldest) < 0)
    throw new Error(`${path} is ${product} ${version}, and the contract needs ${oldest} or later`);
  return { path, name, version };
}

/** Each of the runtime's packages is named in its binary. */
const PACKAGES: Record<RuntimeName, string> = {
  tofu: "github.com/opentofu/opentofu/internal/",
  terraform: "github.com/hashicorp/terraform/internal/",
};

/** A binary for another architecture cannot be asked for its version, so it is searched for that of `host`. */
function requireSameRelease(path: string, { name, version }: RuntimeBinary): string {
  const bytes = readFileSync(path);
  if (!bytes.includes(PACKAGES[name]) || !bytes.includes(version.replace(/-.*/, "")))
    throw new Error(`${path} is not ${name} ${version}; the runtimes of all platforms must be of one release`);
  return path;
}

/** The runtime that runs here, and the binary for each architecture. Of several for one architecture, the last counts. */
export function findRuntimes(
  given: string[],
  architectures: string[],
  scratch: string,
): { host: RuntimeBinary; paths: Map<string, string> } {
  const byArchitecture = new Map(
    given.map((name) => {
      const path =
        name.includes("/") && statSync(name, { throwIfNoEntry: false })?.isFile() ? realpathSync(name) : undefined;
      const architecture = path && elfRequirements(path)?.architecture;
      return path && architecture && architecture !== HOST_ARCHITECTURE
        ? [architecture, path]
        : [HOST_ARCHITECTURE, name];
    }),
  );
  for (const [architecture, path] of byArchitecture)
    if (architecture !== HOST_ARCHITECTURE && !architectures.includes(architecture))
      throw new Error(`${path} cannot run in the image: it is for ${architecture}, which is not in --platform`);
  const host = findRuntime(byArchitecture.get(HOST_ARCHITECTURE), scratch);
  const paths = architectures.map((architecture): [string, string] => {
    if (architecture === HOST_ARCHITECTURE) return [architecture, host.path];
    const path = byArchitecture.get(architecture);
    if (path) return [architecture, requireSameRelease(path, host)];
    throw new Error(
      `there is no runtime for linux/${architecture}; download ${host.name} ${host.version} for it, and add --runtime PATH`,
    );
  });
  return { host, paths: new Map(paths) };
}
