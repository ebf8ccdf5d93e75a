import { createReadStream, statSync } from "node:fs";
import { Readable, type Transform } from "node:stream";
import { createGunzip, createZstdDecompress } from "node:zlib";
import { extract, type Header, pack } from "tar-stream";

/** One entry of a tar file. Its owner is root and its time is zero, so that equal entries give equal bytes. */
export type Entry = { path: string } & (
  | { content: string | Uint8Array; executable?: boolean }
  | { from: string; executable?: boolean }
  | { link: string }
  | { directory: true }
);

export type Chunks = AsyncIterable<Uint8Array>;

const CHUNK_BYTES = 1024 * 1024;
const HEADER_BYTES = 512;

async function add(archive: ReturnType<typeof pack>, entry: Entry): Promise<void> {
  const header = { name: entry.path, mtime: new Date(0), uid: 0, gid: 0 };
  if ("directory" in entry) archive.entry({ ...header, name: `${entry.path}/`, type: "directory", mode: 0o755 });
  else if ("link" in entry) archive.entry({ ...header, type: "symlink", linkname: entry.link, mode: 0o777 });
  else {
    const file = { ...header, mode: entry.executable ? 0o755 : 0o644 };
    await new Promise<void>((resolve, reject) => {
      const done = (error?: Error | null): void => (error ? reject(error) : resolve());
      if ("content" in entry) archive.entry(file, entry.content, done);
      else
        createReadStream(entry.from, { highWaterMark: CHUNK_BYTES })
          .on("error", reject)
          .pipe(archive.entry({ ...file, size: statSync(entry.from).size }, done).on("error", reject) as never);
    });
  }
}

/** The entries as a tar file, in the order given. */
export function writeTar(entries: Entry[]): Chunks {
  const archive = pack();
  const fill = async (): Promise<void> => {
    for (const entry of entries) await add(archive, entry);
    archive.finalize();
  };
  fill().catch((error) => archive.destroy(error));
  return archive as Chunks;
}

/** The entries of a tar file, and where each body starts. A body is good until the next entry is asked for. */
export async function* readTar(source: Readable): AsyncGenerator<{ header: Header; start: number; body: Chunks }> {
  const reader = extract();
  source.on("error", (error) => reader.destroy(error)).pipe(reader as never);
  try {
    for await (const entry of reader) {
      yield { header: entry.header, start: entry.offset + HEADER_BYTES, body: entry as Chunks };
      entry.resume();
    }
  } finally {
    source.destroy();
  }
}

function decompressor(content: Buffer): Transform | undefined {
  const magic = content.toString("hex", 0, 4);
  if (magic.startsWith("1f8b")) return createGunzip({ chunkSize: CHUNK_BYTES });
  return magic === "28b52ffd" ? createZstdDecompress({ chunkSize: CHUNK_BYTES }) : undefined;
}

/** Goes by the first bytes, since media types are often wrong. */
export function decompressed(content: Buffer): Readable {
  return decompressor(content)?.end(content) ?? Readable.from([content]);
}
