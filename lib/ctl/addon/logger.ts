import { logLine, printable } from "../../encoding/text.ts";
import { paint } from "../../term/layout.ts";
import type { Ctl } from "../context.ts";
import { isMachineReadable } from "../print.ts";

/** The lines about one add-on or file. Whatever they quote, no terminal acts on it. */
export class AddonLogger {
  private lastWarning?: string;

  constructor(
    private readonly ctl: Ctl,
    private readonly name: string,
  ) {}

  info(text: string): void {
    const { out, err } = this.ctl.terminal;
    const stream = isMachineReadable(this.ctl) ? err : out;
    stream.write(`${paint(stream, "strong", `${printable(this.name)}:`)} ${printable(text)}\n`);
    this.lastWarning = undefined;
  }

  /** What is retried fails the same way many times, and is told once. */
  warn(text: string): void {
    const { err } = this.ctl.terminal;
    if (text !== this.lastWarning) err.write(`${paint(err, "bad", `${printable(this.name)}:`)} ${printable(text)}\n`);
    this.lastWarning = text;
  }

  /** A line of a container or a command. */
  output(source: string, line: string, to: "out" | "err" = "out"): void {
    const stream = this.ctl.terminal[to];
    const text = logLine(line);
    stream.write(`${paint(stream, "faint", `[${printable(source)}]`)} ${text}\n`);
  }
}
