import { createReadStream } from "node:fs";
import { decodeText } from "../encoding/yaml/read.ts";
import { limitBytes } from "../io/bounded.ts";
import { fileError } from "./errors.ts";

/** The file name that stands for the standard input. */
export const STDIN = "-";

export const inputName = (file: string): string => (file === STDIN ? "the standard input" : file);

/** Reads a whole file, or the standard input. The limit is checked while reading, since a pipe has no size. */
export async function readInput(file: string, maxBytes: number): Promise<Buffer> {
  const name = inputName(file);
  const tooLarge = (): Error => new Error(`${name} is above the limit of ${maxBytes} bytes`);
  try {
    const stream = file === STDIN ? process.stdin : createReadStream(file);
    return Buffer.concat(await Array.fromAsync(limitBytes<Buffer>(stream, maxBytes, tooLarge)));
  } catch (error) {
    throw fileError(`read ${name}`, error);
  }
}

/** PowerShell redirects output as UTF-16 with a byte order mark, which a JSON parser refuses. */
export function jsonTextOf(content: Buffer): string {
  return decodeText(content).replace(/^\ufeff/, "");
}
