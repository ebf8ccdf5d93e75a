import { createHash } from "node:crypto";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { basename, join } from "node:path";
import { ROOT_OUTPUTS_FILE } from "../../api/layout.ts";
import { writeLocalRootTree } from "../../module/files/root.ts";
import { parseImage } from "../../workspace/inputs/image.ts";

const REGISTRY = "sandbox.local/";

const isDirectory = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

function digestOf(folder: string): string {
  const hash = createHash("sha256");
  for (const file of readdirSync(folder, { recursive: true, encoding: "utf8" }).sort()) {
    if (isDirectory(join(folder, file))) continue;
    const content = readFileSync(join(folder, file));
    hash.update(`${file}\0${content.length}\0`).update(content);
  }
  return `sha256:${hash.digest("hex")}`;
}

/** As `module build --layout root` would, with the workspace that is selected in the folder. */
function copyRootModule(folder: string, modules: string, copy: string): void {
  const selected = join(folder, ".terraform/environment");
  const workspace = existsSync(selected) ? readFileSync(selected, "utf8").trim() : "default";
  writeLocalRootTree(realpathSync(folder), { context: realpathSync(modules), runtime: "tofu" }, copy, { workspace });
}

/** Keeps a copy under its digest, so that the digest still runs after the folder has been edited. */
function snapshot(folder: string, modules: string, store: string): string {
  mkdirSync(store, { recursive: true });
  const copy = mkdtempSync(join(store, "pulling-"));
  const filter = (path: string): boolean => ![".git", ".terraform"].includes(basename(path));
  try {
    if (existsSync(join(folder, ROOT_OUTPUTS_FILE))) copyRootModule(folder, modules, copy);
    else cpSync(folder, copy, { recursive: true, dereference: true, filter });
  } catch (error) {
    rmSync(copy, { recursive: true });
    throw error;
  }
  const digest = digestOf(copy);
  if (existsSync(join(store, digest))) rmSync(copy, { recursive: true });
  else renameSync(copy, join(store, digest));
  return digest;
}

/** The image `sandbox.local/NAME:TAG` is the folder MODULES/NAME/TAG, or else MODULES/NAME. */
export function pullFolder(image: string, modules: string, store: string): { folder: string; imageID: string } {
  const { repository, tag = "latest", digest: wanted } = parseImage(image);
  if (!repository.startsWith(REGISTRY)) throw new Error(`the sandbox has only the images of ${REGISTRY}`);
  const base = join(modules, repository.slice(REGISTRY.length));
  const pulled = (digest: string): ReturnType<typeof pullFolder> => ({
    folder: join(store, digest),
    imageID: `${repository}@${digest}`,
  });
  if (wanted && existsSync(join(store, wanted))) return pulled(wanted);
  if (!isDirectory(base)) throw new Error(`there is no folder ${base}`);
  if (!wanted) return pulled(snapshot(isDirectory(join(base, tag)) ? join(base, tag) : base, modules, store));
  const folders = [
    base,
    ...readdirSync(base)
      .map((name) => join(base, name))
      .filter(isDirectory),
  ];
  if (folders.some((folder) => snapshot(folder, modules, store) === wanted)) return pulled(wanted);
  throw new Error(`no folder in ${base} has that digest`);
}
