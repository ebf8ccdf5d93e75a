import { existsSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve as resolvePath } from "node:path";
import { writeArchive } from "../../oci/archive.ts";
import { bundleImages, type Image, makeImage, NON_ROOT } from "../../oci/image.ts";
import { HOST_ARCHITECTURE } from "../../oci/manifest.ts";
import { pullImage } from "../../oci/pull.ts";
import { pushImage } from "../../oci/push.ts";
import type { TarEntry } from "../../oci/tar.ts";
import { fileTreeOf, OPAQUE, resolveInTree } from "../../oci/tree.ts";
import { POD_PATHS } from "../../workspace/resources/pod-paths.ts";
import { DEFAULT_ARCHIVE } from "../files/names.ts";
import type { RootFlags } from "../files/root.ts";
import { requireDirectory, requireModule } from "../paths.ts";
import { declaredLabels, type LabelOptions, moduleImageLabels } from "./labels.ts";
import { findRuntime } from "./runtime.ts";
import { stageFiles } from "./stage.ts";
import { systemFiles } from "./system.ts";

interface BuildOptions extends LabelOptions, RootFlags {
  directory: string;
  tag: string;
  /** A name on PATH, or a path. */
  runtime?: string;
  /** An image's name, or an OCI archive. */
  base?: string;
  providers?: string;
  include?: string[];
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

async function pullBase(name: string, signal: AbortSignal): Promise<Image> {
  const base = await pullImage(name, { signal });
  if (base.architecture !== HOST_ARCHITECTURE)
    throw new Error(`the base ${name} is for ${base.architecture}, and the runtime for ${HOST_ARCHITECTURE}`);
  return base;
}

/** The layers go from what changes least to what changes most. */
async function assemble(options: BuildOptions, scratch: string): Promise<Image> {
  const { signal, say } = options;
  const declared = declaredLabels(options);
  const runtime = findRuntime(options.runtime, scratch);
  const base = options.base === undefined ? undefined : await pullBase(options.base, signal);
  const tree = await fileTreeOf(base?.layers ?? []);
  say(`Runtime ${runtime.name} ${runtime.version}`);
  const { module, providers } = await stageFiles({
    ...options,
    module: realpathSync(options.directory),
    runtime: runtime.path,
    runtimeName: runtime.name,
    scratch,
  });
  const programs = providers.flat().flatMap((entry) => ("from" in entry && entry.executable ? entry.from : []));
  // The base may be another module's image, whose files must not mix with these.
  const cleared = [POD_PATHS.module, POD_PATHS.root, POD_PATHS.providers].flatMap((path): TarEntry[] =>
    resolveInTree(tree, path).node ? [{ path: join(path, OPAQUE), content: "" }] : [],
  );
  return makeImage(
    [
      [...systemFiles([runtime.path, ...programs], tree), ...cleared],
      [{ path: POD_PATHS.runtime, from: runtime.path, executable: true }],
      ...providers,
      [{ path: POD_PATHS.providers, directory: true }, ...module],
    ],
    { User: NON_ROOT, Labels: moduleImageLabels(declared, runtime, base?.settings.Labels ?? {}) },
    base,
  );
}

/** Packs a module as the contract lays it out, writes or pushes the image, and returns its digest. */
export async function buildModule(options: BuildOptions): Promise<string> {
  const { tag, push, signal, say } = options;
  const file = options.file ?? (push ? undefined : resolvePath(DEFAULT_ARCHIVE));
  checkPaths({ ...options, file });
  const existing = file && existsSync(file) ? realpathSync(file) : undefined;
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "captf-build-")));
  const image = await assemble({ ...options, file: existing }, scratch).finally(() =>
    rmSync(scratch, { recursive: true, force: true }),
  );
  if (signal.aborted) throw new Error("interrupted");
  if (file) {
    await writeArchive(file, tag, [image]);
    say(`Wrote ${file}`);
  }
  if (push) {
    await pushImage(tag, [image], { signal });
    say(`Pushed ${tag}`);
  }
  return bundleImages([image]).root.digest;
}
