import type { LogObject } from "consola/core";
import { logLine, printable } from "../../encoding/text.ts";
import { paint } from "../../term/layout.ts";
import { type Logger, loggerWith } from "../../term/logger.ts";
import type { Ctl } from "../context.ts";
import { isMachineReadable } from "../print.ts";

export interface AddonLogger extends Pick<Logger, "info" | "warn"> {
  /** Prints a line of a container's or a command's output. */
  output(source: string, line: string, to?: "out" | "err"): void;
}

/** Prefixes each line with the name of an add-on or file, and escapes control characters. */
export function createAddonLogger(ctl: Ctl, name: string): AddonLogger {
  const { terminal } = ctl;
  let lastWarning: string | undefined;
  const log = ({ type, args: [text] }: LogObject): void => {
    const warning = type === "warn";
    // A retry usually fails in the same way, so a repeated warning is printed once.
    if (warning && text === lastWarning) return;
    lastWarning = warning ? text : undefined;
    const stream = warning || isMachineReadable(ctl) ? terminal.err : terminal.out;
    stream.write(`${paint(stream, warning ? "bad" : "strong", `${printable(name)}:`)} ${printable(text)}\n`);
  };
  const { info, warn } = loggerWith(log);
  const output: AddonLogger["output"] = (source, line, to = "out") =>
    terminal[to].write(`${paint(terminal[to], "faint", `[${printable(source)}]`)} ${logLine(line)}\n`);
  return { info, warn, output };
}
