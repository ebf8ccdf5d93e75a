import { createConsola, type LogObject } from "consola/core";
import { printable } from "../encoding/text.ts";

export type Logger = Record<
  "error" | "warn" | "info" | "debug",
  (message: string, fields?: Record<string, unknown>) => void
>;

function render(format: "text" | "json", { date, type, args: [message, fields = {}] }: LogObject): string {
  if (format === "json") return JSON.stringify({ time: date.toISOString(), level: type, message, ...fields });
  const pairs = Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : ` ${key}=${value}`));
  return printable(`${date.toISOString()} ${type.toUpperCase().padEnd(5)} ${message}${pairs.join("")}`);
}

export function createLogger(format: "text" | "json", verbose: boolean): Logger {
  const reporter = { log: (entry: LogObject): void => void process.stderr.write(`${render(format, entry)}\n`) };
  return createConsola({ level: verbose ? 4 : 3, throttle: 0, reporters: [reporter] });
}
