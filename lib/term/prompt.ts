import type { Key } from "node:readline";
import { consola } from "consola";

/** consola's prompt knows only CR as Enter, and would wait forever after Ctrl-D. */
function translateKey(_text: string | undefined, key: Key): void {
  if (key.name === "enter") key.name = "return";
  else if (key.ctrl && key.name === "d") key.name = "escape";
}

/**
 * Reads one line. An empty line, Ctrl-C and the end of the input all answer "no". It is a text prompt because the one of type
 * "confirm" takes any arrow key, and h, j, k and l, for a switch to yes.
 */
export async function promptLine(question: string): Promise<string> {
  const { stdin, stdout, stderr } = process;
  const ended = Promise.withResolvers<string>();
  const onEnd = (): void => ended.resolve("no");
  const { write } = stdout;
  // The prompt draws on stdout, which may be a file or hold JSON.
  stdout.write = stderr.write.bind(stderr);
  stdin.on("keypress", translateKey).on("end", onEnd).on("error", onEnd);
  try {
    return await Promise.race([
      consola.prompt(question, { type: "text", default: "no", cancel: "default" }),
      ended.promise,
    ]);
  } finally {
    stdout.write = write;
    stdin.off("keypress", translateKey).off("end", onEnd).off("error", onEnd);
  }
}
