import { promisify } from "node:util";
import { createGunzip, gunzipSync, gzip, gzipSync } from "node:zlib";
import { z } from "zod";
import { isObject, parseOrUndefined } from "../encoding/json.ts";
import { limitBytes } from "../io/bounded.ts";
import { MAX_PARTS } from "../workspace/resources/names.ts";
import type { StateSummary, UnreadableState } from "../workspace/snapshot.ts";

/** Terraform's kubernetes backend cuts at exactly this size, so a shorter part is the last. */
export const PART_BYTES = 1024 * 1024;
export const MAX_STATE_BYTES = 64 * 1024 * 1024;
/** Up to this many bytes, handing the work to another thread costs more than doing it. */
const SMALL = 8192;

export type StateFacts = Omit<StateSummary, "bytes" | "inputsHash">;

const resourceList = z.array(z.object({ mode: z.string(), instances: z.custom<unknown[]>(Array.isArray).nullish() }));

const stateFile = z.object({
  version: z.literal(4),
  lineage: z.string().min(1),
  serial: z.int().min(0),
  outputs: z.record(z.string(), z.object({ value: z.unknown().optional() })).nullish(),
  resources: z.unknown().optional(),
});

const corrupt = (why: string): UnreadableState => ({ is: "corrupt", why });

export function emptyState(lineage: string): Buffer {
  // The oldest version that the contract allows, since a runtime may refuse a state from a newer one.
  const state = { version: 4, terraform_version: "1.5.0", serial: 0, lineage, outputs: {}, resources: [] };
  return Buffer.from(JSON.stringify(state));
}

/** The instances among these resources, data sources aside. Undefined if they are not resources. */
export function countManaged(resources: unknown): number | undefined {
  return resourceList
    .safeParse(resources)
    .data?.reduce((sum, { mode, instances }) => sum + (mode === "data" ? 0 : (instances?.length ?? 0)), 0);
}

export function parseState(raw: Buffer | string): ({ is: "read" } & StateFacts) | UnreadableState {
  const value = parseOrUndefined(raw.toString());
  if (!isObject(value)) return corrupt("is not a JSON object");
  if ("encrypted_data" in value) return { is: "encrypted", why: "is encrypted by OpenTofu, which CAPTF cannot read" };
  if (value.version !== 4) return corrupt("is not of state version 4");
  const { data, error } = stateFile.safeParse(value);
  if (!data) return corrupt(`has an invalid field ${String(error.issues[0]?.path[0])}`);
  const resources = countManaged(data.resources ?? []);
  if (resources === undefined) return corrupt("has an invalid field resources");
  return {
    is: "read",
    lineage: data.lineage,
    serial: data.serial,
    resources,
    outputs: Object.fromEntries(Object.entries(data.outputs ?? {}).map(([name, { value }]) => [name, value])),
  };
}

const TOO_LARGE = "ERR_BUFFER_TOO_LARGE";

/** Stops at the limit, so that a small stream which unpacks to gigabytes costs no more than a large valid state. */
async function gunzipInPieces(packed: Buffer, take: (piece: Buffer) => void): Promise<void> {
  if (packed.length <= SMALL) return take(gunzipSync(packed, { maxOutputLength: MAX_STATE_BYTES }));
  const stream = createGunzip({ chunkSize: 256 * 1024 });
  const tooLarge = (): Error => Object.assign(new Error("too large"), { code: TOO_LARGE });
  for await (const piece of limitBytes<Buffer>(stream.end(packed), MAX_STATE_BYTES, tooLarge)) take(piece);
}

/** Passes the content to `take` in pieces. If it returns a problem, the caller must discard them. */
export async function decompressInPieces(
  packed: Buffer,
  take: (piece: Buffer) => void,
): Promise<UnreadableState | undefined> {
  try {
    await gunzipInPieces(packed, take);
    return undefined;
  } catch (error) {
    const { code } = error as { code?: string };
    if (code === TOO_LARGE) return corrupt(`unpacks to more than ${MAX_STATE_BYTES} bytes`);
    const cutAtPart = code === "Z_BUF_ERROR" && packed.length > 0 && packed.length % PART_BYTES === 0;
    if (!cutAtPart) return corrupt("is not a complete gzip stream");
    const parts = packed.length / PART_BYTES;
    return parts >= MAX_PARTS
      ? corrupt(`has more than ${MAX_PARTS} parts`)
      : { is: "inconsistent", why: `lacks part ${parts}` };
  }
}

export async function decompress(packed: Buffer): Promise<Buffer | UnreadableState> {
  const pieces: Buffer[] = [];
  return (await decompressInPieces(packed, (piece) => pieces.push(piece))) ?? Buffer.concat(pieces);
}

export async function compress(raw: Buffer | string): Promise<Buffer> {
  return raw.length <= SMALL ? gzipSync(raw) : promisify(gzip)(raw);
}

/** The state is above a size limit, so a retry cannot help. */
export class StateTooLarge extends Error {}

export async function packState(raw: Buffer): Promise<Buffer> {
  if (raw.length > MAX_STATE_BYTES) throw new StateTooLarge(`the state is above the limit of ${MAX_STATE_BYTES} bytes`);
  const packed = await compress(raw);
  if (packed.length > MAX_PARTS * PART_BYTES) throw new StateTooLarge(`the state needs more than ${MAX_PARTS} Secrets`);
  return packed;
}

export function splitIntoParts(packed: Buffer): Buffer[] {
  const count = Math.ceil(packed.length / PART_BYTES);
  return Array.from({ length: count }, (_, index) => packed.subarray(index * PART_BYTES, (index + 1) * PART_BYTES));
}
