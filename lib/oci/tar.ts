import { createReadStream, statSync } from "node:fs";
import { PassThrough, type Readable, type Transform } from "node:stream";
import { createGunzip, createZstdDecompress } from "node:zlib";
import { extract, type Header, pack } from "tar-stream";
import { CHUNK_BYTES, type Chunks, type OciContent } from "./content.ts";

/** One entry of a tar file. Its owner is root and its time is zero, so that equal entries give equal bytes. */
export type TarEntry = { path: string } & (
  | { content: string | Uint8Array; executable?: boolean }
  | { from: string; executable?: boolean }
  | { blob: OciContent }
  | { link: string }
  | { directory: true }
);

const HEADER_BYTES = 512;

async function add(archive: ReturnType<typeof pack>, entry: TarEntry): Promise<void> {
  const header = { name: entry.path, mtime: new Date(0), uid: 0, gid: 0 };
  if ("directory" in entry) archive.entry({ ...header, name: `${entry.path}/`, type: "directory", mode: 0o755 });
  else if ("link" in entry) archive.entry({ ...header, type: "symlink", linkname: entry.link, mode: 0o777 });
  else {
    const file = { ...header, mode: "executable" in entry && entry.executable ? 0o755 : 0o644 };
    await new Promise<void>((resolve, reject) => {
      const done = (error?: Error | null): void => (error ? reject(error) : resolve());
      if ("content" in entry) return void archive.entry(file, entry.content, done);
      const { size } = "blob" in entry ? entry.blob : statSync(entry.from);
      const source = "blob" in entry ? entry.blob.read() : createReadStream(entry.from, { highWaterMark: CHUNK_BYTES });
      source.on("error", reject).pipe(archive.entry({ ...file, size }, done).on("error", reject) as never);
    });
  }
}

/** The entries as a tar file, in the order given. */
export function writeTar(entries: TarEntry[]): Chunks {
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

function decompressor(start: Buffer): Transform {
  const magic = start.toString("hex", 0, 4);
  if (magic.startsWith("1f8b")) return createGunzip({ chunkSize: CHUNK_BYTES });
  return magic === "28b52ffd" ? createZstdDecompress({ chunkSize: CHUNK_BYTES }) : new PassThrough();
}

/** The entries of a layer. Its compression is detected from its first bytes, since media types are often wrong. */
export async function* readLayer(layer: OciContent): ReturnType<typeof readTar> {
  const [start = Buffer.alloc(0)] = await layer.read().take(1).toArray();
  const plain = decompressor(start);
  yield* readTar(
    layer
      .read()
      .on("error", (error) => plain.destroy(error))
      .pipe(plain),
  );
}
