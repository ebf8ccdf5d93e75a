import { consumeWords, startInvocation } from "./check-args.ts";
import { type Command, type Invocation, loadSubCommands } from "./command.ts";
import type { CONNECTION } from "./ctl/common.ts";
import { type Flag, positionalsOf, type Values } from "./flags.ts";

/** The last line of an answer, in the notation that kubectl expects of a plugin. */
const THEN = { files: ":0", nothing: ":4" };

async function fromCluster({ values }: Invocation, what: string): Promise<string[]> {
  return (await import("../lib/ctl/completion.ts")).completionNames(what, values as Values<typeof CONNECTION>);
}

async function flagValues(invocation: Invocation, { options, valueHint }: Flag<unknown>): Promise<readonly string[]> {
  return options ?? (valueHint === "NAMESPACE" || valueHint === "CONTEXT" ? fromCluster(invocation, valueHint) : []);
}

async function nextWords(invocation: Invocation, current: string): Promise<readonly string[]> {
  const { flags, command, args } = invocation;
  if (current.startsWith("-")) return [...Object.keys(flags), "help"].map((name) => `--${name}`);
  const shown = (await loadSubCommands(command)).flatMap(([word, { meta }]) => (meta.hidden ? [] : word));
  const { name, options } = positionalsOf(command)[args.length] ?? {};
  return options ?? (name === "REF" || name === "CLUSTER" ? fromCluster(invocation, name) : shown);
}

/** The completions of the last word, one per line. There are none for an invalid command line or an unreachable cluster. */
export async function complete(root: Command, words: string[]): Promise<string> {
  const last = words.at(-1) ?? "";
  const [, inline, current = last] = /^(--[a-z-]+)=(.*)$/.exec(last) ?? [];
  const before = [...words.slice(0, -1), ...(inline ? [inline] : [])];
  const invocation = startInvocation(root, "");
  // A flag that lacks its value is refused, but only after all before it has been read.
  const refused = await consumeWords(invocation, before).then(
    () => false,
    () => true,
  );
  const [, flag] =
    Object.entries(invocation.flags).find(
      ([name, { alias, type }]) => type === "string" && [`--${name}`, `-${alias}`].includes(before.at(-1) ?? ""),
    ) ?? [];
  if (refused && !flag) return THEN.nothing;
  const offered = await (flag ? flagValues(invocation, flag) : nextWords(invocation, current)).catch(() => []);
  const expected = flag?.valueHint ?? positionalsOf(invocation.command)[invocation.args.length]?.name ?? "";
  const matches = offered.filter((word) => word.startsWith(current));
  return [...matches, /^(FILE|DIR)/.test(expected) ? THEN.files : THEN.nothing].join("\n");
}
