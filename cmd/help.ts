import { stripVTControlCharacters } from "node:util";
import { type ArgsDef, renderUsage } from "citty";
import type { Invocation } from "./command.ts";

export async function renderHelp({ words, command, flags }: Invocation): Promise<string> {
  const args: ArgsDef = {};
  for (const [name, { description, value, short, fallback }] of Object.entries(flags)) {
    const about = fallback && fallback !== "false" ? `${description} (default ${fallback})` : description;
    args[name] = value
      ? { type: "string", description: about, valueHint: value, alias: short }
      : { type: "boolean", description: about };
  }
  const subCommands: Record<string, { meta: { description: string; hidden?: boolean } }> = {};
  for (const [name, load] of Object.entries(command.subcommands ?? {})) {
    const { description, hidden } = await load();
    subCommands[name] = { meta: { description, hidden } };
  }
  const usage = await renderUsage({
    meta: { name: words.join(" "), description: command.description },
    args,
    ...(command.subcommands && { subCommands }),
  });
  const text = command.passthrough ? `${usage.trimEnd()}\n\nAfter --: ${command.passthrough}` : usage.trimEnd();
  return (process.stdout.isTTY && !process.env.NO_COLOR ? text : stripVTControlCharacters(text)).replace(/ +$/gm, "");
}
