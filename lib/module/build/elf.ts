import { closeSync, openSync, readSync } from "node:fs";

/** What a program for Linux needs of the image that it runs in. */
interface ElfRequirements {
  architecture: string;
  loader?: string;
  libraries: string[];
}

/** ELF, 64 bits, little-endian. */
const MAGIC = "7f454c460201";
const MACHINES: Record<number, string> = { 62: "amd64", 183: "arm64" };
const SEGMENT = { load: 1, dynamic: 2, interpreter: 3 };
const TAG = { needed: 1, strings: 5 };
const MAX_TABLE_BYTES = 65_536;

type Read = (position: number, length: number) => Buffer;
const word = (bytes: Buffer, offset: number): number => Number(bytes.readBigUInt64LE(offset));

function rows(table: Buffer, size: number): Buffer[] {
  return Array.from({ length: Math.floor(table.length / size) }, (_, index) => table.subarray(index * size));
}

function parse(read: Read): ElfRequirements | undefined {
  const header = read(0, 64);
  if (!header.toString("hex").startsWith(MAGIC)) return undefined;
  const text = (position: number): string => read(position, 256).toString().split("\0")[0] ?? "";
  const segments = rows(read(word(header, 32), 56 * header.readUInt16LE(56)), 56).map((row) => ({
    type: row.readUInt32LE(0),
    offset: word(row, 8),
    address: word(row, 16),
    size: word(row, 32),
  }));
  const interpreter = segments.find(({ type }) => type === SEGMENT.interpreter);
  const dynamic = segments.find(({ type }) => type === SEGMENT.dynamic);
  const tags = dynamic ? rows(read(dynamic.offset, dynamic.size), 16) : [];
  const values = (tag: number): number[] => tags.filter((row) => word(row, 0) === tag).map((row) => word(row, 8));
  const [strings = 0] = values(TAG.strings);
  const holder = segments.findLast(({ type, address }) => type === SEGMENT.load && address <= strings);
  return {
    architecture: MACHINES[header.readUInt16LE(18)] ?? "another architecture",
    loader: interpreter && text(interpreter.offset),
    libraries: holder ? values(TAG.needed).map((name) => text(strings - holder.address + holder.offset + name)) : [],
  };
}

/** Undefined unless the file is a 64-bit Linux program. */
export function elfRequirements(file: string): ElfRequirements | undefined {
  const descriptor = openSync(file, "r");
  try {
    return parse((position, length) => {
      const bytes = Buffer.alloc(Math.min(length, MAX_TABLE_BYTES));
      readSync(descriptor, bytes, 0, bytes.length, position);
      return bytes;
    });
  } finally {
    closeSync(descriptor);
  }
}
