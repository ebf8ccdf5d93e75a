import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { parseExact } from "../encoding/json.ts";
import { memoize } from "../io/memoize.ts";

/** A JSON value in about a tenth of the memory. Its first character is the index of the dictionary that unpacks it. */
export type Packed<T> = string & { readonly of?: T };

/** The time to pack a value grows with the dictionary. */
const DICTIONARY_LENGTH = 8192;
const KEPT_UNPACKED = 64;
/** The default would be 16 KiB of garbage for each call. */
const SMALLEST_CHUNK = 1024;
const params = { [constants.ZSTD_c_compressionLevel]: 1 };

/** Compresses values of one kind against earlier ones, since a fleet repeats the same labels and messages throughout. */
export class Packer<T> {
  private readonly dictionaries: Buffer[] = [];
  private count = 0;
  private recent = "";

  pack(value: T): Packed<T> {
    const text = JSON.stringify(value);
    // The first values may be unlike the later ones. Renewed at each power of two, the dictionaries stay few.
    const untilRenewal = 2 ** this.dictionaries.length - ++this.count;
    if (untilRenewal < 4) this.recent = (this.recent + text).slice(-DICTIONARY_LENGTH);
    if (untilRenewal === 0) this.dictionaries.push(Buffer.from(this.recent));
    const index = this.dictionaries.length - 1;
    const options = { dictionary: this.dictionaries[index], chunkSize: SMALLEST_CHUNK, params };
    return Buffer.concat([Buffer.of(index), zstdCompressSync(text, options)]).toString("latin1");
  }

  /** Callers may get the same value, and must not change it. */
  readonly unpack = memoize(KEPT_UNPACKED, (packed: Packed<T>): T => {
    const bytes = Buffer.from(packed, "latin1");
    const chunkSize = Math.max(SMALLEST_CHUNK, 8 * bytes.length);
    const options = { dictionary: this.dictionaries[bytes[0] as number], chunkSize };
    return parseExact(zstdDecompressSync(bytes.subarray(1), options).toString()) as T;
  });
}
