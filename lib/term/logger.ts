import { createConsola, type LogObject } from "consola/core";
import { printable } from "../encoding/text.ts";
import { writeAll } from "./terminal.ts";

export type Logger = Record<
  "error" | "warn" | "info" | "debug",
  (message: string, fields?: Record<string, unknown>) => void
>;

function render(format: "text" | "json", { date, type, args: [message, fields = {}] }: LogObject): string {
  if (format === "json") return JSON.stringify({ time: date.toISOString(), level: type, message, ...fields });
  const pairs = Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : ` ${key}=${value}`));
  return printable(`${date.toISOString()} ${type.toUpperCase().padEnd(5)} ${message}${pairs.join("")}`);
}

/** A logger that hands each entry to `report`. Repeated lines are never merged. */
export function loggerWith(report: (entry: LogObject) => void, verbose = false): Logger {
  return createConsola({ level: verbose ? 4 : 3, throttle: 0, reporters: [{ log: report }] });
}

/** The manager's log, with times, levels and fields. */
export function createLogger(format: "text" | "json", verbose: boolean): Logger {
  return loggerWith((entry) => process.stderr.write(`${render(format, entry)}\n`), verbose);
}

/** Writes each message as it is, so the caller escapes and masks it. */
export function plainLogger(to: "stdout" | "stderr" = "stderr"): Logger {
  return loggerWith(({ args: [message] }) => writeAll(to === "stdout" ? 1 : 2, `${message}\n`));
}
