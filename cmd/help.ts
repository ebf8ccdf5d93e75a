import { hanging } from "../lib/term/layout.ts";
import type { Command, Invocation } from "./command.ts";
import type { Flags } from "./flags.ts";

const STYLE = { width: 80, colour: false };
/** A longer term gets a line of its own. */
const MAX_TERM = 28;

function section(title: string, entries: [term: string, about: string][]): string[] {
  if (entries.length === 0) return [];
  const width = Math.max(0, ...entries.map(([term]) => term.length).filter((length) => length <= MAX_TERM));
  const lines = entries.flatMap(([term, about]) =>
    term.length > width
      ? [`  ${term}`, ...hanging(STYLE, " ".repeat(width + 4), about)]
      : hanging(STYLE, `  ${term.padEnd(width)}  `, about),
  );
  return ["", `${title}:`, ...lines];
}

function flagEntries(flags: Flags): [string, string][] {
  return Object.entries(flags).map(([name, { description, value, short, fallback, required }]) => [
    `${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}`,
    description + (required ? " (required)" : fallback && fallback !== "false" ? ` (default ${fallback})` : ""),
  ]);
}

export function usageOf(name: string, { args = [], subcommands }: Command): string {
  const names = args.map(({ name, optional }) => (optional ? `[${name}]` : name));
  return [name, ...(subcommands ? ["COMMAND"] : names)].join(" ");
}

export async function renderHelp({ words, command, flags }: Invocation): Promise<string> {
  const name = words.join(" ");
  const { description, examples = [], subcommands = {}, passthrough, flags: own = {} } = command;
  const commands: [string, string][] = [];
  for (const [word, load] of Object.entries(subcommands)) {
    const below = await load();
    if (!below.hidden) commands.push([word, below.description.split(". ")[0] ?? ""]);
  }
  const inherited = Object.fromEntries(Object.entries(flags).filter(([flag]) => !(flag in own)));
  return [
    ...hanging(STYLE, "", description),
    "",
    `Usage: ${usageOf(name, command)} [flags]${passthrough ? ` [-- ${passthrough}]` : ""}`,
    "",
    "Examples:",
    ...examples.map((example) => `  ${name} ${example}`.trimEnd()),
    ...section("Commands", commands),
    ...section("Flags", flagEntries(own)),
    ...section("Global flags", flagEntries(inherited)),
  ].join("\n");
}
