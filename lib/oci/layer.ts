import { createHash } from "node:crypto";
import { posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { compareText } from "../encoding/text.ts";
import { CHUNK_BYTES, type Chunks, contentOnDisk, type OciContent } from "./content.ts";
import { MEDIA } from "./manifest.ts";
import { type TarEntry, writeTar } from "./tar.ts";

export interface Layer extends OciContent {
  /** The digest of the tar file before compression. */
  diffId: string;
}

/** Sorted, and with every directory named, so that neither the order given nor a runtime's umask matters. */
function arranged(files: TarEntry[]): TarEntry[] {
  const entries = new Map<string, TarEntry>();
  for (const file of files) {
    const path = posix.join("/", file.path).slice(1);
    entries.set(path, { ...file, path });
    for (let parent = posix.dirname(path); parent !== "."; parent = posix.dirname(parent))
      if (!entries.has(parent)) entries.set(parent, { path: parent, directory: true });
  }
  return [...entries.values()].sort((a, b) => compareText(a.path, b.path));
}

/** The same files always give the same digest. */
export async function makeLayer(files: TarEntry[]): Promise<Layer> {
  const hash = createHash("sha256");
  async function* hashed(chunks: Chunks): Chunks {
    for await (const chunk of chunks) {
      hash.update(chunk);
      yield chunk;
    }
  }
  const gzip = createGzip({ level: 3, chunkSize: CHUNK_BYTES });
  const [content] = await Promise.all([
    contentOnDisk(MEDIA.layer, gzip),
    pipeline(hashed(writeTar(arranged(files))), gzip),
  ]);
  return { ...content, diffId: `sha256:${hash.digest("hex")}` };
}
