import { parseArgs } from "node:util";
import { UsageError } from "../lib/term/usage-error.ts";
import type { Flag, Flags, Values } from "./flags.ts";

export interface Argument {
  name: string;
  optional?: boolean;
  /** Read in any letter case. */
  choices?: readonly string[];
}

export interface Command<F extends Flags = Flags> {
  description: string;
  args?: Argument[];
  flags?: F;
  /** What follows the command's name. */
  examples?: string[];
  /** What the words after `--` are, for a command that takes any. */
  passthrough?: string;
  /** Left out of the help. */
  hidden?: boolean;
  /** Takes none of its parents' flags. */
  standalone?: boolean;
  subcommands?: Record<string, () => Command | Promise<Command>>;
  run?(values: Values<F>, invocation: Invocation): Promise<number | undefined> | number | undefined;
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
  /** The flags that were typed, each as `--name=value` with any secret left out. */
  typed: string[];
  args: string[];
  passthrough: string[];
  help: boolean;
}

function read(name: string, flag: Flag<unknown>, text: string): unknown {
  const value = flag.read(text);
  if (value !== undefined) return value;
  throw new UsageError(`--${name} takes ${flag.expected}${flag.secret ? "" : `, not "${text}"`}`);
}

function take({ values, typed }: Invocation, name: string, flag: Flag<unknown>, text: string): void {
  const value = read(name, flag, text);
  values[name] = flag.repeats ? [values[name] ?? [], value].flat() : value;
  typed.push(!flag.value && value === true ? `--${name}` : `--${name}=${flag.secret ? "REDACTED" : text}`);
}

/** Takes flags up to the first word, and returns what is left from there. */
function takeFlags(invocation: Invocation, given: string[]): string[] {
  const { flags } = invocation;
  const args = given.map((arg, index) => {
    const [name, { bare = "", value = "" } = {}] =
      Object.entries(flags).find(([, { short }]) => short && arg.split("=")[0] === `-${short}`) ?? [];
    // parseArgs reads -A=false as several switches.
    if (name && !value && arg.includes("=")) return `--${name}${arg.slice(2)}`;
    return bare && !arg.includes("=") && !/^\d+$/.test(given[index + 1] ?? "") ? `${arg}=${bare}` : arg;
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
    const long = rawName.startsWith("--");
    const flag = Object.hasOwn(flags, name) && (long || flags[name]?.short === rawName[1]) ? flags[name] : undefined;
    if (rawName === "--help" || args[token.index] === "-h") invocation.help = true;
    else if (!flag) throw new UsageError(`unknown flag ${args[token.index]?.split("=")[0]}`);
    else if (flag.value && (value === undefined || (!inlineValue && value.startsWith("--"))))
      throw new UsageError(`${rawName} needs a value`);
    // parseArgs reads -n=prod as "=prod".
    else take(invocation, name, flag, inlineValue && !long ? value.replace(/^=/, "") : (value ?? "true"));
  }
  return [];
}

function enter(invocation: Invocation, word: string, next: Command): void {
  const [inherited] = invocation.typed;
  if (next.standalone && inherited) throw new UsageError(`${word} does not take ${inherited.split("=")[0]}`);
  invocation.command = next;
  invocation.words.push(word);
  invocation.flags = { ...next.flags, ...(!next.standalone && invocation.flags) };
}

function takeArgument({ command, args }: Invocation, word: string): void {
  const wanted = command.args?.[args.length];
  if (!wanted) throw new UsageError(`unexpected argument "${word}"`);
  const chosen = wanted.choices ? wanted.choices.find((choice) => choice.toLowerCase() === word.toLowerCase()) : word;
  if (chosen === undefined) throw new UsageError(`"${word}" is not one of ${wanted.choices?.join(", ")}`);
  args.push(chosen);
}

export function begin(root: Command, name: string): Invocation {
  const flags = { ...root.flags };
  return { words: [name], command: root, flags, values: {}, typed: [], args: [], passthrough: [], help: false };
}

/** Takes in words, which need not make a whole command line yet. */
export async function consume(invocation: Invocation, argv: string[]): Promise<void> {
  for (
    let [word, ...rest] = takeFlags(invocation, argv);
    word !== undefined;
    [word, ...rest] = takeFlags(invocation, rest)
  ) {
    const { subcommands, passthrough } = invocation.command;
    if (word === "--") {
      if (passthrough) invocation.passthrough = rest;
      else for (const argument of rest) takeArgument(invocation, argument);
      return;
    }
    const load = subcommands && Object.hasOwn(subcommands, word) ? subcommands[word] : undefined;
    if (load) enter(invocation, word, await load());
    else if (!subcommands) takeArgument(invocation, word);
    else if (word === "help") invocation.help = true;
    else throw new UsageError(`unknown command "${word}"`);
  }
}

function checkWhole({ command, args, flags, values }: Invocation): void {
  if (!command.run) throw new UsageError("a command is needed");
  const missing = command.args?.[args.length];
  if (missing && !missing.optional) throw new UsageError(`${missing.name} is missing`);
  const lacking = Object.keys(flags).find((name) => flags[name]?.required && !(name in values));
  if (lacking) throw new UsageError(`--${lacking} is needed`);
}

/** The one place where arguments are checked. */
export async function parse(root: Command, name: string, argv: string[]): Promise<Invocation> {
  const invocation = begin(root, name);
  try {
    await consume(invocation, argv);
    if (!invocation.help) checkWhole(invocation);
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
