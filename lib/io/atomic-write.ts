import { renameSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";

/** A file beside `path` that takes its place on `commit`, and is otherwise removed. */
function temporaryFor(path: string): Disposable & { path: string; commit(): void } {
  const temporary = `${path}.${crypto.randomUUID().slice(0, 8)}.tmp`;
  return {
    path: temporary,
    commit: () => renameSync(temporary, path),
    [Symbol.dispose]: () => rmSync(temporary, { force: true }),
  };
}

/** Replaces a file in one step, so that neither a reader nor a crash finds it half written. */
export function writeFileAtomic(path: string, content: string | Uint8Array): void {
  using temporary = temporaryFor(path);
  writeFileSync(temporary.path, content, { flag: "wx", flush: true });
  temporary.commit();
}

/** The same for a stream. Returns the file's size. */
export async function writeStreamAtomic(
  path: string,
  chunks: AsyncIterable<Uint8Array>,
  mode?: number,
): Promise<number> {
  using temporary = temporaryFor(path);
  await using handle = await open(temporary.path, "wx", mode);
  for await (const chunk of chunks) await handle.appendFile(chunk);
  await handle.sync();
  temporary.commit();
  return (await handle.stat()).size;
}
