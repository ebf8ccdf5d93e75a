import { posix } from "node:path";
import type { Header } from "tar-stream";
import type { Layer } from "./layer.ts";
import { readLayer } from "./tar.ts";

export interface DirectoryNode {
  type: "directory";
  mode: number;
  children: Map<string, TreeNode>;
}

export interface FileNode {
  type: "file";
  mode: number;
  size: number;
  /** Which entry of which layer holds its content. */
  layer: number;
  entry: number;
}

type TreeNode = DirectoryNode | FileNode | { type: "link"; target: string };

const MAX_ENTRIES = 1_000_000;
const MAX_BYTES = 16 * 1024 ** 3;
const MAX_PATH_LENGTH = 4096;
const MAX_LINKS = 40;
const WHITEOUT = ".wh.";
/** Hides what lower layers put in its directory. */
export const OPAQUE = ".wh..wh..opq";

const newDirectory = (mode = 0o755): DirectoryNode => ({ type: "directory", mode, children: new Map() });

/** Follows links as a container would, so never above the root. The path may name something that is not there. */
export function resolveInTree(root: DirectoryNode, path: string): { path: string; node?: TreeNode } {
  const trail: { name: string; node?: TreeNode }[] = [];
  const here = (): TreeNode | undefined => (trail.length > 0 ? trail.at(-1)?.node : root);
  const rest = path.split("/");
  for (let links = 0, name = rest.shift(); name !== undefined; name = rest.shift()) {
    const parent = here();
    const node = parent?.type === "directory" ? parent.children.get(name) : undefined;
    if (name === "..") trail.pop();
    else if (node?.type === "link") {
      if (++links > MAX_LINKS) return { path };
      if (node.target.startsWith("/")) trail.length = 0;
      rest.unshift(...node.target.split("/"));
    } else if (name !== "" && name !== ".") trail.push({ name, node });
  }
  return { path: `/${trail.map(({ name }) => name).join("/")}`, node: here() };
}

function makeDirectory(root: DirectoryNode, path: string): DirectoryNode {
  let directory = root;
  for (const name of resolveInTree(root, path).path.split("/").filter(Boolean)) {
    const found = directory.children.get(name);
    const next = found?.type === "directory" ? found : newDirectory();
    directory.children.set(name, next);
    directory = next;
  }
  return directory;
}

const pathOf = ({ name }: Header): string => posix.resolve("/", name);

function whiteOut(root: DirectoryNode, path: string): void {
  const { node } = resolveInTree(root, posix.dirname(path));
  const name = posix.basename(path);
  if (node?.type !== "directory") return;
  if (name === OPAQUE) node.children.clear();
  else node.children.delete(name.slice(WHITEOUT.length));
}

function nodeFor(
  root: DirectoryNode,
  header: Header,
  place: Pick<FileNode, "layer" | "entry">,
  old?: TreeNode,
): TreeNode | undefined {
  const { type, mode, size, linkname } = header;
  if (type === "directory") return old?.type === "directory" ? { ...old, mode } : newDirectory(mode);
  if (type === "symlink") return { type: "link", target: linkname ?? "" };
  if (type === "file") return { type, mode, size, ...place };
  const linked = type === "link" ? resolveInTree(root, linkname ?? "").node : undefined;
  return linked?.type === "file" ? linked : undefined;
}

/** The files that a container of these layers sees, without their content. Devices and pipes are left out. */
export async function fileTreeOf(layers: Layer[]): Promise<DirectoryNode> {
  const root = newDirectory();
  let [entries, bytes] = [0, 0];
  for (const [layer, content] of layers.entries()) {
    const headers: Header[] = [];
    for await (const { header } of readLayer(content)) {
      bytes += header.size;
      if (++entries > MAX_ENTRIES || bytes > MAX_BYTES)
        throw new Error(`the image holds more than ${MAX_ENTRIES} files or ${MAX_BYTES} bytes`);
      if (Math.max(header.name.length, header.linkname?.length ?? 0) > MAX_PATH_LENGTH)
        throw new Error(`the image holds a path of more than ${MAX_PATH_LENGTH} characters`);
      headers.push(header);
    }
    // A whiteout hides only what lower layers hold, wherever it stands in its own.
    const hides = (path: string): boolean => posix.basename(path).startsWith(WHITEOUT);
    for (const path of headers.map(pathOf).filter(hides)) whiteOut(root, path);
    for (const [entry, header] of headers.entries()) {
      const path = pathOf(header);
      if (path === "/" || hides(path)) continue;
      const [{ children }, name] = [makeDirectory(root, posix.dirname(path)), posix.basename(path)];
      const node = nodeFor(root, header, { layer, entry }, children.get(name));
      if (node) children.set(name, node);
      else children.delete(name);
    }
  }
  return root;
}
