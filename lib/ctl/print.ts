import { mapStrings } from "../encoding/json.ts";
import { escapeControls, printable } from "../encoding/text.ts";
import { yamlText } from "../encoding/yaml/write.ts";
import { type Style, warningLines } from "../term/layout.ts";
import type { OutputStream } from "../term/terminal.ts";
import type { Ctl } from "./context.ts";

/** All that printing needs, so that a command with no cluster can print too. */
export type Printer = Pick<Ctl, "output" | "terminal">;

export type View<T> = (data: T, style: Style) => string[];

/** JSON and YAML leave some control characters as they are. An escape reads back as the same text. */
export function escapedJson(json: string): string {
  return json.replace(/[^\n\r\t]+/g, escapeControls);
}

export function isMachineReadable({ output }: Printer): boolean {
  return output === "json" || output === "yaml";
}

/** Escapes control characters in every string of the data, so that no view has to. */
export function render<T>({ output }: Printer, { width, colour }: OutputStream, data: T, view: View<T>): string[] {
  return view(mapStrings(data, printable), { width, colour, wide: output === "wide" });
}

export function draw<T>(ctl: Printer, stream: OutputStream, data: T, view: View<T>): void {
  const lines = render(ctl, stream, data, view);
  stream.write(lines.map((line) => `${line}\n`).join(""));
}

export function printWarnings(ctl: Printer, warnings: string[]): void {
  draw(ctl, ctl.terminal.err, warnings, (all, style) => warningLines(style, all));
}

/** Prints a command's answer in the chosen format. */
export function show<T>(ctl: Printer, data: T, view: View<T>): undefined {
  const { out } = ctl.terminal;
  if (ctl.output === "json") out.write(`${escapedJson(JSON.stringify(data, null, 2))}\n`);
  else if (ctl.output === "yaml") out.write(escapedJson(yamlText(data)));
  else draw(ctl, out, data, view);
}
