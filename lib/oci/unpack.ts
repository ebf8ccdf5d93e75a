import { chmodSync, copyFileSync, createWriteStream, mkdirSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../kube/errors.ts";
import type { DockerOptions } from "./docker-config.ts";
import type { Image } from "./image.ts";
import { pullImage } from "./pull.ts";
import { readLayer } from "./tar.ts";
import { type DirectoryNode, type FileNode, fileTreeOf, resolveInTree } from "./tree.ts";

interface UnpackOptions extends DockerOptions {
  /** How much may be written. */
  maxBytes?: number;
}

export interface Unpacked {
  labels: Record<string, string>;
  /** The permission bits that each unpacked path, such as /captf/runtime, has in the image. */
  modes: Map<string, number>;
}

const TOP = "/captf";
const MAX_FILES = 100_000;

/** What is under /captf, parents first, with each link replaced by what it points to. */
function select(root: DirectoryNode, maxBytes: number): Map<string, DirectoryNode | FileNode> {
  const selected = new Map<string, DirectoryNode | FileNode>();
  let bytes = 0;
  function visit(path: string, ancestors: DirectoryNode[]): void {
    const { node } = resolveInTree(root, path);
    if (!node || node.type === "link" || ancestors.some((ancestor) => ancestor === node)) return;
    selected.set(path, node);
    if (node.type === "file") bytes += node.size;
    if (selected.size > MAX_FILES || bytes > maxBytes)
      throw new Error(`${TOP} holds more than ${MAX_FILES} files or ${maxBytes} bytes`);
    if (node.type === "directory")
      for (const name of node.children.keys()) visit(`${path}/${name}`, [...ancestors, node]);
  }
  visit(TOP, [root]);
  return selected;
}

async function write(
  { layers }: Image,
  selected: Map<string, DirectoryNode | FileNode>,
  directory: string,
): Promise<void> {
  const files: (FileNode & { target: string })[] = [];
  for (const [path, node] of selected) {
    if (node.type === "directory") mkdirSync(join(directory, path), { recursive: true });
    else files.push({ ...node, target: join(directory, path) });
  }
  for (const [index, layer] of layers.entries()) {
    const wanted = Map.groupBy(
      files.filter((file) => file.layer === index),
      (file) => file.entry,
    );
    if (wanted.size === 0) continue;
    let entry = 0;
    for await (const { body } of readLayer(layer)) {
      const [first, ...copies] = wanted.get(entry++) ?? [];
      if (!first) continue;
      await pipeline(body, createWriteStream(first.target, { flags: "wx" }));
      chmodSync(first.target, first.mode & 0o111 ? 0o755 : 0o644);
      for (const { target } of copies) copyFileSync(first.target, target);
    }
  }
}

/**
 * Writes an image's /captf to DIRECTORY/captf. The source is an OCI archive or a name in a registry.
 * Links are followed within the image and written as copies, so nothing written can point outside the directory.
 */
export async function unpackImage(source: string, directory: string, options: UnpackOptions = {}): Promise<Unpacked> {
  const image = await pullImage(source, options);
  try {
    const selected = select(await fileTreeOf(image.layers), options.maxBytes ?? 4 * 1024 ** 3);
    await write(image, selected, directory);
    const modes = new Map([...selected].map(([path, { mode }]) => [path, mode & 0o777]));
    return { labels: image.settings.Labels ?? {}, modes };
  } catch (cause) {
    throw new Error(`cannot unpack ${source}: ${messageOf(cause)}`, { cause });
  }
}
