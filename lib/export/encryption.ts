import { realpath, stat } from "node:fs/promises";
import type { Decrypter, Encrypter } from "age-encryption";
import { writeStreamAtomic } from "../io/atomic-write.ts";
import { limitBytes } from "../io/bounded.ts";
import { messageOf } from "../kube/errors.ts";
import { eachLine } from "../kube/lines.ts";

/** Of the lines, before gzip. */
export const MAX_EXPORT_BYTES = 2 * 1024 ** 3;
/** Well above the largest request that an API server takes. */
const MAX_LINE = 8 * 1024 ** 2;
const MAGIC = "age-encryption.org/v1\n";
const NEWLINE = 10;

/** What is wrong with an export. The message is printed after the file's name. */
export class InvalidExport extends Error {}

export class WrongKey extends InvalidExport {}

export const notAnExport = (): InvalidExport =>
  new InvalidExport("is not an export of CAPTF; give -f a file that captf ctl export wrote");
export const damagedExport = (how: string): InvalidExport => new InvalidExport(`${how}; use another copy`);
const notAFile = (): InvalidExport => new InvalidExport("is not a regular file; give -f the name of one");
const tooLarge = (): InvalidExport =>
  new InvalidExport("is above the limit of 2 GiB unpacked; export one cluster at a time");

function streamOf(lines: AsyncIterable<string>, limit: number): ReadableStream<Uint8Array<ArrayBuffer>> {
  const iterator = lines[Symbol.asyncIterator]();
  let total = 0;
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await iterator.next();
      if (done) return controller.close();
      const bytes = Buffer.from(`${value}\n`);
      total += bytes.length;
      if (total > limit) throw tooLarge();
      controller.enqueue(bytes);
    },
  });
}

export function encryptLines(
  encrypter: Encrypter,
  lines: AsyncIterable<string>,
  limit = MAX_EXPORT_BYTES,
): Promise<ReadableStream<Uint8Array>> {
  return encrypter.encrypt(streamOf(lines, limit).pipeThrough(new CompressionStream("gzip")));
}

/** Replaces the file whole, or not at all. Returns its size. */
export async function writeEncrypted(
  file: string,
  encrypter: Encrypter,
  lines: AsyncIterable<string>,
  limit = MAX_EXPORT_BYTES,
): Promise<number> {
  // A rename would put a file in the place of a device or a link.
  if ((await stat(file).catch(() => undefined))?.isFile() === false) throw notAFile();
  const final = await realpath(file).catch(() => file);
  return writeStreamAtomic(final, await encryptLines(encrypter, lines, limit), 0o600);
}

/** Stops at a limit, so that a small file which unpacks without end costs little. */
async function* unpacked(file: Blob, decrypter: Decrypter, limit: number): AsyncGenerator<Uint8Array> {
  let empty = true;
  let unbroken = 0;
  try {
    const packed = (await decrypter.decrypt(file.stream())) as ReadableStream;
    const plain = packed.pipeThrough<Uint8Array>(new DecompressionStream("gzip"));
    for await (const chunk of limitBytes(plain, limit, tooLarge)) {
      const end = chunk.lastIndexOf(NEWLINE);
      empty = false;
      unbroken = end < 0 ? unbroken + chunk.length : chunk.length - end;
      if (unbroken > MAX_LINE) throw notAnExport();
      yield chunk;
    }
  } catch (error) {
    if (error instanceof InvalidExport) throw error;
    const message = messageOf(error);
    if (message.includes("no identity matched"))
      throw new WrongKey("is encrypted for another key; give --identity the key of one of its recipients");
    // A file that decrypts but does not start as gzip was never an export.
    throw empty && error instanceof TypeError ? notAnExport() : damagedExport("is cut short or damaged");
  }
}

/** Calls `take` for each line. The content is known to be complete only once this returns. */
export async function decryptLines(
  content: Blob,
  decrypter: Decrypter,
  take: (line: string) => void,
  limit = MAX_EXPORT_BYTES,
): Promise<void> {
  if (content.size > limit) throw tooLarge();
  if (!MAGIC.startsWith(await content.slice(0, MAGIC.length).text())) throw notAnExport();
  await eachLine(unpacked(content, decrypter, limit), take);
}

export async function readEncrypted(
  file: string,
  decrypter: Decrypter,
  take: (line: string) => void,
  limit = MAX_EXPORT_BYTES,
): Promise<void> {
  const found = await stat(file);
  if (!found.isFile()) throw notAFile();
  await decryptLines(Bun.file(file), decrypter, take, limit);
}
