import { existsSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve as resolvePath } from "node:path";
import { IMAGE_LABEL } from "../../api/contract.ts";
import { canonicalJson } from "../../encoding/json.ts";
import { writeArchive } from "../../oci/archive.ts";
import { bundleImages, type Image, makeImage, NON_ROOT } from "../../oci/image.ts";
import { HOST_ARCHITECTURE } from "../../oci/manifest.ts";
import { pullImage } from "../../oci/pull.ts";
import { pushImage } from "../../oci/push.ts";
import type { TarEntry } from "../../oci/tar.ts";
import { fileTreeOf, OPAQUE, resolveInTree } from "../../oci/tree.ts";
import { POD_PATHS } from "../../workspace/resources/pod-paths.ts";
import { DEFAULT_ARCHIVE } from "../files/names.ts";
import type { LayoutFlags } from "../files/root.ts";
import { requireDirectory, requireModule } from "../paths.ts";
import { interfaceLabels } from "./interface.ts";
import { declaredLabels, type LabelOptions, moduleImageLabels } from "./labels.ts";
import type { PlatformFiles } from "./platforms.ts";
import { providerVersions, stagePlatforms } from "./platforms.ts";
import { findRuntimes } from "./runtime.ts";
import { systemFiles } from "./system.ts";

interface BuildOptions extends LabelOptions, LayoutFlags {
  directory: string;
  tag: string;
  /** Names on PATH or paths, one for each architecture. */
  runtime?: string[];
  architectures?: string[];
  /** An image's name, or an OCI archive. */
  base?: string;
  providers?: string;
  push?: boolean;
  file?: string;
  signal: AbortSignal;
  say: (line: string) => void;
}

function checkPaths({ directory, providers, file }: BuildOptions): void {
  requireModule(directory);
  if (providers !== undefined) requireDirectory(providers);
  if (file && existsSync(file) && !statSync(file).isFile()) throw new Error(`${file} is not a regular file`);
}

async function pullBase(name: string, architecture: string, signal: AbortSignal): Promise<Image> {
  const base = await pullImage(name, { signal }, architecture);
  if (base.architecture !== architecture)
    throw new Error(`the base ${name} is for ${base.architecture}, and has no image for linux/${architecture}`);
  return base;
}

/** The layers go from what changes least to what changes most. */
async function assemble(
  { architecture, module, providers }: PlatformFiles,
  runtime: string,
  base: Image | undefined,
): Promise<Image> {
  const tree = await fileTreeOf(base?.layers ?? []);
  const programs = providers.flat().flatMap((entry) => ("from" in entry && entry.executable ? entry.from : []));
  // The base may be another module's image, whose files must not mix with these.
  const cleared = [POD_PATHS.module, POD_PATHS.root, POD_PATHS.providers].flatMap((path): TarEntry[] =>
    resolveInTree(tree, path).node ? [{ path: join(path, OPAQUE), content: "" }] : [],
  );
  return makeImage(
    [
      [...systemFiles([runtime, ...programs], tree, architecture), ...cleared],
      [{ path: POD_PATHS.runtime, from: runtime, executable: true }],
      ...providers,
      [{ path: POD_PATHS.providers, directory: true }, ...module],
    ],
    { User: NON_ROOT },
    base ?? { architecture, settings: {}, layers: [] },
  );
}

async function assembleAll(options: BuildOptions, scratch: string): Promise<Image[]> {
  const { architectures = [HOST_ARCHITECTURE], signal, say } = options;
  const declared = declaredLabels(options);
  const { host, paths } = findRuntimes(options.runtime ?? [], architectures, scratch);
  const bases = new Map<string, Image>();
  if (options.base !== undefined)
    for (const architecture of architectures)
      bases.set(architecture, await pullBase(options.base, architecture, signal));
  say(`Runtime ${host.name} ${host.version}`);
  const module = realpathSync(options.directory);
  const staged = await stagePlatforms(
    { ...options, module, runtime: host.path, runtimeName: host.name, scratch },
    architectures,
  );
  const described = interfaceLabels(staged[0]?.initialized.module ?? module, { ...options, runtime: host.name });
  if (!described[IMAGE_LABEL.variablesSchema])
    say(
      `No label ${IMAGE_LABEL.variablesSchema}, so the manager will not check the variables: there are too many, or lint cannot parse the module`,
    );
  const images: Image[] = [];
  for (const files of staged) {
    const { architecture } = files;
    const image = await assemble(files, paths.get(architecture) ?? "", bases.get(architecture));
    const own = { ...declared, ...described, [IMAGE_LABEL.providers]: canonicalJson(providerVersions(files)) };
    images.push({ ...image, settings: { ...image.settings, Labels: moduleImageLabels(own, host, image) } });
  }
  return images;
}

/** Packs a module as the contract lays it out, writes or pushes the image, and returns its digest. */
export async function buildModule(options: BuildOptions): Promise<string> {
  const { tag, push, signal, say } = options;
  const file = options.file ?? (push ? undefined : resolvePath(DEFAULT_ARCHIVE));
  checkPaths({ ...options, file });
  const existing = file && existsSync(file) ? realpathSync(file) : undefined;
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "captf-build-")));
  const images = await assembleAll({ ...options, file: existing }, scratch).finally(() =>
    rmSync(scratch, { recursive: true, force: true }),
  );
  if (signal.aborted) throw new Error("interrupted");
  if (file) {
    await writeArchive(file, tag, images);
    say(`Wrote ${file}`);
  }
  if (push) {
    await pushImage(tag, images, { signal });
    say(`Pushed ${tag}`);
  }
  return bundleImages(images).root.digest;
}
