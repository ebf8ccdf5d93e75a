import { nextTurn } from "../io/turns.ts";

/** A watch that has been held up delivers its whole backlog at once. */
const TAKEN_AT_ONCE = 32;

/** Hands over each line as it arrives, the last one also without its newline. */
export async function eachLine(
  stream: AsyncIterable<Uint8Array> | null,
  take: (line: string, whole: boolean) => void,
): Promise<void> {
  const decoder = new TextDecoder();
  let rest = "";
  let taken = 0;
  for await (const chunk of stream ?? []) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      take(line, true);
      if (++taken % TAKEN_AT_ONCE === 0) await nextTurn();
    }
  }
  if (rest) take(rest, false);
}
