import { parseArgs } from "node:util";
import { type Flag, type Flags, UsageError, type Values } from "./flags.ts";

export interface Command<F extends Flags = Flags> {
  description: string;
  flags?: F;
  /** What the words after `--` are, for a command that takes any. */
  passthrough?: string;
  /** Left out of the help. */
  hidden?: boolean;
  subcommands?: Record<string, () => Command | Promise<Command>>;
  run?(values: Values<F>, passthrough: string[]): Promise<number | undefined> | number | undefined;
}

export function command<const F extends Flags>(definition: Command<F>): Command {
  return definition as Command;
}

export interface Invocation {
  /** The command's name and those of its parents. */
  words: string[];
  command: Command;
  /** Its own flags and its parents', which work before and after it. */
  flags: Flags;
  values: Values<Flags>;
  passthrough: string[];
  help: boolean;
}

function read(name: string, flag: Flag<unknown>, text: string): unknown {
  const value = flag.read(text);
  if (value === undefined) throw new UsageError(`--${name} takes ${flag.expected}, not "${text}"`);
  return value;
}

/** Takes flags up to the first word, and returns what is left from there. */
function takeFlags(invocation: Invocation, given: string[]): string[] {
  const { flags, values } = invocation;
  const args = given.map((arg, index) => {
    const bare = Object.values(flags).find(({ short }) => arg === `-${short}`)?.bare;
    return bare && !/^\d+$/.test(given[index + 1] ?? "") ? `${arg}=${bare}` : arg;
  });
  const options = Object.fromEntries(
    Object.entries(flags).map(([name, { value, short }]) => [
      name,
      { type: value ? "string" : "boolean", ...(short && { short }) } as const,
    ]),
  );
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind !== "option") return given.slice(token.index);
    const { name, rawName, value, inlineValue } = token;
    const flag =
      Object.hasOwn(flags, name) && (rawName.startsWith("--") || flags[name]?.short === rawName[1])
        ? flags[name]
        : undefined;
    if (rawName === "--help" || args[token.index] === "-h") invocation.help = true;
    else if (!flag) throw new UsageError(`unknown flag ${args[token.index]?.split("=")[0]}`);
    else if (flag.value && (value === undefined || (!inlineValue && value.startsWith("--"))))
      throw new UsageError(`${rawName} needs a value`);
    // parseArgs reads -n=prod as "=prod".
    else
      values[name] = read(
        name,
        flag,
        inlineValue && !rawName.startsWith("--") ? value.replace(/^=/, "") : (value ?? "true"),
      );
  }
  return [];
}

/** The one place where arguments are checked. citty would let an unknown flag or a stray word pass. */
export async function parse(root: Command, name: string, argv: string[]): Promise<Invocation> {
  const invocation: Invocation = {
    words: [name],
    command: root,
    flags: { ...root.flags },
    values: {},
    passthrough: [],
    help: false,
  };
  try {
    for (
      let [word, ...rest] = takeFlags(invocation, argv);
      word !== undefined;
      [word, ...rest] = takeFlags(invocation, rest)
    ) {
      const { subcommands, passthrough } = invocation.command;
      if (word === "--" && passthrough) {
        invocation.passthrough = rest;
        break;
      }
      const load = subcommands && Object.hasOwn(subcommands, word) ? subcommands[word] : undefined;
      if (!load) throw new UsageError(subcommands ? `unknown command "${word}"` : `unexpected argument "${word}"`);
      invocation.command = await load();
      invocation.words.push(word);
      Object.assign(invocation.flags, invocation.command.flags);
    }
    if (!invocation.help && !invocation.command.run) {
      throw new UsageError("a command is needed");
    }
  } catch (error) {
    throw error instanceof UsageError
      ? new UsageError(`${error.message}; see: ${invocation.words.join(" ")} --help`)
      : error;
  }
  for (const [key, flag] of Object.entries(invocation.flags)) {
    if (!(key in invocation.values) && flag.fallback !== undefined)
      invocation.values[key] = read(key, flag, flag.fallback);
  }
  return invocation;
}
