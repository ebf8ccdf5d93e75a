import { countManaged } from "./codec.ts";

/** About as many characters as are parsed in one go. */
const SLICE = 256 * 1024;
/** The depths, counted from the file, of the two lists that can be long. */
const [RESOURCES, INSTANCES] = [2, 4];
const [QUOTE, COMMA, BACKSLASH, LIST, LIST_END, OBJECT, OBJECT_END] = [0x22, 0x2c, 0x5c, 0x5b, 0x5d, 0x7b, 0x7d];

const zeros = (count: number): number[] => new Array(count).fill(0);

/** Short elements with the same instance count. Invalid JSON and invalid resources give an invalid placeholder. */
function placeholderFor(elements: string, depth: number): string {
  let items: unknown[];
  try {
    items = JSON.parse(`[${elements}]`);
  } catch {
    return "?";
  }
  if (items.length === 0) return "?";
  if (depth === INSTANCES) return zeros(items.length).join();
  const count = countManaged(items);
  return count === undefined ? "0" : JSON.stringify({ mode: "managed", instances: zeros(count) });
}

/**
 * Takes a state piece by piece, and keeps a short text that has the same summary. To parse a large state whole would
 * stall the process for a second, and take ten times its size in memory. Outputs and single instances are not cut.
 */
export class StateSummarizer {
  /** What is kept of the file, and then the unparsed elements of each long list that is open. */
  private readonly texts = [""];
  private depth = 0;
  private inString = false;
  private escaped = false;

  constructor(private readonly slice = SLICE) {}

  get text(): string {
    return this.texts.join("");
  }

  write(piece: string): void {
    let copied = 0;
    const copyUpTo = (end: number): void => {
      this.append(piece.slice(copied, end));
      copied = end;
    };
    for (let at = 0; at < piece.length; at++) {
      const code = piece.charCodeAt(at);
      if (this.inString) {
        this.inString = this.escaped || code !== QUOTE;
        this.escaped = !this.escaped && code === BACKSLASH;
      } else if (code === QUOTE) this.inString = true;
      else if (code === OBJECT) this.depth++;
      else if (code === LIST) {
        if (++this.depth > INSTANCES || this.depth !== 2 * this.texts.length) continue;
        copyUpTo(at + 1);
        this.texts.push("");
      } else if (code === LIST_END || code === OBJECT_END) {
        if (this.inLongList) this.append(this.texts.pop() as string);
        this.depth--;
      } else if (
        code === COMMA &&
        this.inLongList &&
        (this.texts.at(-1) as string).length + at - copied >= this.slice
      ) {
        copyUpTo(at);
        copied++;
        this.append(`${placeholderFor(this.texts.pop() as string, this.depth)},`);
        this.texts.push("");
      }
    }
    copyUpTo(piece.length);
  }

  private get inLongList(): boolean {
    return this.depth >= RESOURCES && this.depth === 2 * (this.texts.length - 1);
  }

  private append(text: string): void {
    this.texts.push(this.texts.pop() + text);
  }
}
