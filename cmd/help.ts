import { stripVTControlCharacters } from "node:util";
import { type ArgsDef, type CommandDef, renderUsage } from "citty";
import { hanging } from "../lib/term/layout.ts";
import type { Invocation } from "./command.ts";

const STYLE = { width: 80, colour: false };
/** A longer term gets a line of its own. */
const MAX_TERM = 28;

/** citty pads its two columns to any width. This wraps the second one to fit a terminal. */
function fitColumns(block: string, summarize: boolean): string[] {
  const rows = block.split("\n").map((row) => row.trim().split(/ {4,}/));
  const width = Math.max(0, ...rows.map(([term = ""]) => term.length).filter((length) => length <= MAX_TERM));
  return rows.flatMap(([term = "", text = ""]) => {
    const about = summarize ? text.replace(/\. .*/, "") : text;
    return term.length > width
      ? [`  ${term}`, ...hanging(STYLE, " ".repeat(width + 4), about)]
      : hanging(STYLE, `  ${term.padEnd(width)}  `, about);
  });
}

/** citty's usage text, with the inherited flags and the examples. */
export async function renderHelp({ words, command, flags }: Invocation): Promise<string> {
  const name = words.join(" ");
  const { meta, subCommands, passthrough, examples = [] } = command;
  // For a default of true, citty would list a --no- form that is not accepted.
  const shown = Object.entries(flags).map(([key, flag]) => [
    key,
    { ...flag, default: flag.default ? String(flag.default) : undefined },
  ]);
  const args: ArgsDef = { ...command.args, ...Object.fromEntries(shown) };
  const rendered = await renderUsage({ meta: { ...meta, name }, args, subCommands } as CommandDef);
  // citty writes colours into a pipe too.
  const [about = "", usage = "", ...blocks] = stripVTControlCharacters(rendered).trimEnd().split("\n\n");
  const synopsis = subCommands ? usage.replace(/\S+$/, "<command>") : usage.trimEnd();
  return [
    hanging(STYLE, "", about),
    hanging(STYLE, "", synopsis + (passthrough ? ` [-- ${passthrough}]` : "")),
    ["EXAMPLES", "", ...examples.map((example) => `  ${name} ${example}`.trimEnd())],
    ...blocks.map((block, index) =>
      block.startsWith(" ") ? fitColumns(block, blocks[index - 1] === "COMMANDS") : hanging(STYLE, "", block),
    ),
  ]
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
