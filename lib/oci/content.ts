import { createHash } from "node:crypto";
import { createReadStream, openSync, read, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { sha256 } from "../encoding/json.ts";

export type Chunks = AsyncIterable<Uint8Array>;

/** A blob or manifest, and the descriptor that names it. */
export interface OciContent {
  mediaType: string;
  digest: string;
  size: number;
  /** Each call reads it from the start. */
  read(): Readable;
}

export const CHUNK_BYTES = 256 * 1024;

export function contentInMemory(mediaType: string, bytes: Buffer): OciContent {
  return { mediaType, digest: `sha256:${sha256(bytes)}`, size: bytes.length, read: () => Readable.from([bytes]) };
}

/** Keeps content of any size on disk. The file has no name, so it goes with this process however that ends. */
export async function contentOnDisk(mediaType: string, chunks: Chunks): Promise<OciContent> {
  const path = join(tmpdir(), `captf-blob-${crypto.randomUUID()}`);
  const fd = openSync(path, "wx+", 0o600);
  rmSync(path);
  const hash = createHash("sha256");
  let size = 0;
  for await (const chunk of chunks) {
    writeFileSync(fd, chunk);
    hash.update(chunk);
    size += chunk.length;
  }
  // A read stream closes its descriptor when it is destroyed, and this one has more readers to come.
  const fs = { read, close: (_fd: number, done: () => void): void => done() };
  return {
    mediaType,
    digest: `sha256:${hash.digest("hex")}`,
    size,
    read: () => createReadStream("", { fd, fs, start: 0, highWaterMark: CHUNK_BYTES }),
  };
}

export function descriptorOf({ mediaType, digest, size }: OciContent): object {
  return { mediaType, digest, size };
}

/** Fails at the end unless the content has that digest. A tag passes unchecked. */
export async function* verified(version: string, chunks: Chunks): Chunks {
  const [algorithm = "", hex] = version.split(":");
  if (!hex) return yield* chunks;
  const hash = createHash(algorithm);
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.digest("hex") !== hex) throw new Error(`the content of ${version} does not match its digest`);
}
