import { nextTurn } from "../kube/backoff.ts";

const SLICE = 1024 * 1024;
/** Counted from the file: its resources, one of them, its instances, one of those. */
const INSTANCE_DEPTH = 5;
const [QUOTE, BACKSLASH] = [0x22, 0x5c];
/** Brackets and braces differ in this one bit. */
const EITHER = 0x20;
const [OPEN, CLOSE] = [0x7b, 0x7d];

function endOfString(raw: Buffer, start: number): number {
  let at = start + 1;
  while (at < raw.length && raw[at] !== QUOTE) at += raw[at] === BACKSLASH ? 2 : 1;
  return at;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * A state with each of its instances replaced by 0, which has the same summary. To parse a large one whole would stall
 * the process for a second, so this goes a slice at a time. What is not JSON stays so.
 */
export async function skim(raw: Buffer): Promise<Buffer> {
  if (raw.length <= SLICE) return raw;
  let [skeleton, field] = ["", ""];
  let [depth, copied, instance, pause] = [0, 0, 0, SLICE];
  for (let at = 0; at < raw.length; at++) {
    const byte = raw[at] as number;
    if (byte === QUOTE) {
      const end = endOfString(raw, at);
      if (depth === 1) field = raw.toString("latin1", at + 1, Math.min(end, at + 16));
      at = end;
    } else if ((byte | EITHER) === OPEN) {
      if (++depth === INSTANCE_DEPTH) instance = at;
    } else if ((byte | EITHER) === CLOSE && depth-- === INSTANCE_DEPTH && field === "resources") {
      if (!isJson(raw.toString("utf8", instance, at + 1))) return Buffer.alloc(0);
      // The spaces keep the 0 from joining a neighbour that should not be there.
      skeleton += `${raw.toString("utf8", copied, instance)} 0 `;
      copied = at + 1;
    }
    if (at < pause) continue;
    pause = at + SLICE;
    await nextTurn();
  }
  return Buffer.from(skeleton + raw.toString("utf8", copied));
}
