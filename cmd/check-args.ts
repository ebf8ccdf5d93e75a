import { parseArgs } from "node:util";
import { UsageError } from "../lib/term/usage-error.ts";
import { type Command, type Invocation, loadCommand } from "./command.ts";
import { type Flag, flagsOf, positionalsOf } from "./flags.ts";

// citty accepts unknown flags, reads --wait=no as true, keeps only the last of a repeated flag and hides a parent's
// flags from its subcommands. So every command line passes this check before citty sees it.

function read(name: string, flag: Flag<unknown>, text: string): unknown {
  const value = flag.read(text);
  if (value !== undefined) return value;
  throw new UsageError(`--${name} takes ${flag.expected}${flag.secret ? "" : `, not "${text}"`}`);
}

function take({ values, typed }: Invocation, name: string, flag: Flag<unknown>, text: string): void {
  const value = read(name, flag, text);
  values[name] = flag.repeats ? [values[name] ?? [], value].flat() : value;
  typed.push(flag.type === "boolean" && value === true ? `--${name}` : `--${name}=${flag.secret ? "REDACTED" : text}`);
}

/** Takes flags up to the first word, and returns what is left from there. */
function takeFlags(invocation: Invocation, given: string[]): string[] {
  const { flags } = invocation;
  const args = given.map((arg, index) => {
    const [name, { bare = "", type = "" } = {}] =
      Object.entries(flags).find(([, { alias }]) => alias && arg.split("=")[0] === `-${alias}`) ?? [];
    // parseArgs reads -A=false as several switches.
    if (type === "boolean" && arg.includes("=")) return `--${name}${arg.slice(2)}`;
    return bare && !arg.includes("=") && !/^\d+$/.test(given[index + 1] ?? "") ? `${arg}=${bare}` : arg;
  });
  const options = Object.fromEntries(
    Object.entries(flags).map(([name, { type, alias }]) => [name, { type, ...(alias && { short: alias }) }]),
  );
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind !== "option") return given.slice(token.index);
    const { name, rawName, value, inlineValue } = token;
    const long = rawName.startsWith("--");
    const flag = Object.hasOwn(flags, name) && (long || flags[name]?.alias === rawName[1]) ? flags[name] : undefined;
    if (rawName === "--help" || args[token.index] === "-h") invocation.help = true;
    else if (!flag) throw new UsageError(`unknown flag ${args[token.index]?.split("=")[0]}`);
    else if (flag.type === "string" && (value === undefined || (!inlineValue && value.startsWith("--"))))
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
  // Its own flags are listed first, and replace a parent's of the same name.
  invocation.flags = { ...flagsOf(next), ...(!next.standalone && invocation.flags), ...flagsOf(next) };
}

function takeArgument({ command, args }: Invocation, word: string): void {
  const wanted = positionalsOf(command)[args.length];
  if (!wanted) throw new UsageError(`unexpected argument "${word}"`);
  const chosen = wanted.options ? wanted.options.find((choice) => choice.toLowerCase() === word.toLowerCase()) : word;
  if (chosen === undefined) throw new UsageError(`"${word}" is not one of ${wanted.options?.join(", ")}`);
  args.push(chosen);
}

export function startInvocation(root: Command, name: string): Invocation {
  const flags = flagsOf(root);
  return { words: [name], command: root, flags, values: {}, typed: [], args: [], passthrough: [], help: false };
}

/** Checks words and adds them to the invocation. The command line may be incomplete, as it is in a completion. */
export async function consumeWords(invocation: Invocation, argv: string[]): Promise<void> {
  const [word, ...rest] = takeFlags(invocation, argv);
  if (word === undefined) return;
  const { subCommands, passthrough } = invocation.command;
  if (word === "--") {
    if (passthrough) invocation.passthrough = rest;
    else for (const argument of rest) takeArgument(invocation, argument);
    return;
  }
  const entry = subCommands && Object.hasOwn(subCommands, word) ? subCommands[word] : undefined;
  if (entry) enter(invocation, word, await loadCommand(entry));
  else if (!subCommands) takeArgument(invocation, word);
  else if (word === "help") invocation.help = true;
  else throw new UsageError(`unknown command "${word}"`);
  await consumeWords(invocation, rest);
}

/** A flag can follow the arguments, so only the whole line tells whether the first of them is left out. */
function shiftArguments(invocation: Invocation): void {
  const wanted = positionalsOf(invocation.command);
  const flag = wanted[0]?.replacedBy?.find((name) => invocation.values[name]);
  if (!flag) return;
  const words = invocation.args.splice(0, Infinity, "");
  if (words.length === wanted.length)
    throw new UsageError(
      flag === "all-namespaces"
        ? "a named object is in one namespace; use -n instead of -A"
        : `give either ${wanted[0]?.name} or --${flag}, not both`,
    );
  for (const word of words) takeArgument(invocation, word);
}

function checkWhole({ command, args, flags, values }: Invocation): void {
  if (!command.run) throw new UsageError("a command is needed");
  const missing = positionalsOf(command)[args.length];
  if (missing && missing.required !== false) throw new UsageError(`${missing.name} is missing`);
  const lacking = Object.keys(flags).find((name) => flags[name]?.required && !(name in values));
  if (lacking) throw new UsageError(`--${lacking} is needed`);
}

/** Checks a whole command line, and fills in the defaults. */
export async function checkArgs(root: Command, name: string, argv: string[]): Promise<Invocation> {
  const invocation = startInvocation(root, name);
  try {
    await consumeWords(invocation, argv);
    if (!invocation.help) {
      shiftArguments(invocation);
      checkWhole(invocation);
    }
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw new UsageError(`${error.message}; see: ${invocation.words.join(" ")} --help`);
  }
  for (const [key, flag] of Object.entries(invocation.flags)) {
    if (!(key in invocation.values) && flag.default !== undefined)
      invocation.values[key] = read(key, flag, String(flag.default));
  }
  return invocation;
}
