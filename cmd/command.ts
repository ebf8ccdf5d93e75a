import { type CommandDef, defineCommand, runCommand } from "citty";
import type { Args, Flags, Values } from "./flags.ts";

interface Definition<A extends Args> {
  meta: { description: string; hidden?: boolean };
  /** Flags, and positional arguments under names in upper case. */
  args?: A;
  subCommands?: Record<string, Command | (() => Promise<Command>)>;
  /** What follows the command's name. */
  examples?: string[];
  /** The name of the words after `--`, for a command that takes any. */
  passthrough?: string;
  /** Takes none of its parents' flags. */
  standalone?: boolean;
  /** The exit code of a failure, for a command to which 1 means something else. */
  failureCode?: number;
}

/** A citty command, with what citty has no field for. */
export type Command<A extends Args = Args> = Definition<A> & Pick<CommandDef, "run">;

/** A command line that has been checked. */
export interface Invocation {
  /** The program's name, then those of the subcommands. */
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

type ExitCode = number | undefined;

/** citty passes no data down to a subcommand and no result back, so both go through here. */
let current: { invocation: Invocation; exitCode?: ExitCode };

/** Defines a command whose `run` gets the checked values, in place of those from citty's lax parser. */
export function command<const A extends Args>({
  run,
  ...definition
}: Definition<A> & { run?(values: Values<A>, invocation: Invocation): Promise<ExitCode> | ExitCode }): Command {
  const runChecked = async (): Promise<void> => {
    const call = current;
    call.exitCode = await run?.(call.invocation.values as Values<A>, call.invocation);
  };
  return defineCommand({ ...definition, run: run && runChecked } as CommandDef) as Command;
}

export async function loadSubCommands({ subCommands = {} }: Command): Promise<[string, Command][]> {
  return Promise.all(Object.entries(subCommands).map(async ([name, entry]) => [name, await loadCommand(entry)]));
}

export async function loadCommand(entry: Command | (() => Promise<Command>)): Promise<Command> {
  return typeof entry === "function" ? entry() : entry;
}

/** Prints the help or runs the command, and returns the exit code. */
export async function execute(root: Command, invocation: Invocation): Promise<number> {
  const { words, typed, args, help } = invocation;
  if (help) {
    console.log(await (await import("./help.ts")).renderHelp(invocation));
    return 0;
  }
  const call: typeof current = { invocation };
  current = call;
  await runCommand(root as CommandDef, { rawArgs: [...words.slice(1), ...typed, "--", ...args] });
  return call.exitCode ?? 0;
}
