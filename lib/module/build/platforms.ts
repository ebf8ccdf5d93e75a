import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf } from "../../kube/errors.ts";
import { HOST_ARCHITECTURE } from "../../oci/manifest.ts";
import { POD_PATHS } from "../../workspace/resources/pod-paths.ts";
import { runAsUser } from "./init.ts";
import type { StagedFiles, StageOptions } from "./stage.ts";
import { stageFiles } from "./stage.ts";

export interface PlatformFiles extends StagedFiles {
  architecture: string;
}

/** The version of each provider, by its source. */
export function providerVersions({ providers }: StagedFiles): Record<string, string> {
  const paths = providers.map(([top]) => relative(POD_PATHS.providers, top?.path ?? "").split("/"));
  return Object.fromEntries(
    paths.map(([host, namespace, type, version = ""]) => [`${host}/${namespace}/${type}`, version]),
  );
}

/** Downloads the versions that this machine's init has chosen. The runtime checks their signatures. */
async function downloadProviders(
  { initialized, providers }: StagedFiles,
  architecture: string,
  scratch: string,
): Promise<string> {
  const mirror = join(scratch, `downloaded-${architecture}`);
  mkdirSync(mirror);
  if (providers.length > 0)
    await runAsUser(initialized, ["providers", "mirror"], [`-platform=linux_${architecture}`, mirror]);
  return mirror;
}

function platformError(architecture: string, cause: unknown): Error {
  const platform = `linux_${architecture}`;
  const message = messageOf(cause);
  const advice = /checksums/.test(message) ? ` Add them with: providers lock -platform=${platform}` : "";
  return new Error(
    `for linux/${architecture}, ${message.replaceAll(`linux_${HOST_ARCHITECTURE}`, platform)}${advice}`,
    { cause },
  );
}

/** The same module and the same versions of its providers, for each architecture. */
export async function stagePlatforms(
  options: Omit<StageOptions, "architecture">,
  architectures: string[],
): Promise<PlatformFiles[]> {
  const said = new Set<string>();
  const say = (line: string): void => {
    if (!said.has(line)) options.say(line);
    said.add(line);
  };
  const needsHost = !options.providers || architectures.includes(HOST_ARCHITECTURE);
  const host = needsHost ? await stageFiles({ ...options, say, architecture: HOST_ARCHITECTURE }) : undefined;
  async function stageOther(architecture: string): Promise<StagedFiles> {
    try {
      const providers = options.providers ?? (host && (await downloadProviders(host, architecture, options.scratch)));
      return await stageFiles({ ...options, say, providers, architecture });
    } catch (cause) {
      throw platformError(architecture, cause);
    }
  }
  const staged: PlatformFiles[] = [];
  for (const architecture of architectures) {
    const files = host && architecture === HOST_ARCHITECTURE ? host : await stageOther(architecture);
    const [first = { ...files, architecture }] = staged;
    const [wanted, found] = [providerVersions(first), providerVersions(files)];
    const odd = Object.keys(wanted).find((source) => wanted[source] !== found[source]);
    if (odd)
      throw new Error(
        `the provider ${odd} would be ${wanted[odd]} for linux/${first.architecture} and ${found[odd]} for linux/${architecture}; pin one version, or add it to the mirror`,
      );
    staged.push({ ...files, architecture });
  }
  return staged;
}
