import { begin, type Command, consume, type Invocation } from "./command.ts";
import type { CONNECTION } from "./ctl/common.ts";
import type { Flag, Values } from "./flags.ts";

/** The last line of an answer, in the notation that kubectl expects of a plugin. */
const THEN = { files: ":0", nothing: ":4" };

async function fromCluster({ values }: Invocation, what: string): Promise<string[]> {
  const { completionNames: namesFor } = await import("../lib/ctl/completion.ts");
  return namesFor(what, values as Values<typeof CONNECTION>);
}

async function flagValues(invocation: Invocation, { choices, value }: Flag<unknown>): Promise<readonly string[]> {
  return choices ?? (value === "NAMESPACE" || value === "CONTEXT" ? fromCluster(invocation, value) : []);
}

async function nextWords(invocation: Invocation, current: string): Promise<readonly string[]> {
  const { flags, command, args } = invocation;
  if (current.startsWith("-")) return [...Object.keys(flags), "help"].map((name) => `--${name}`);
  const shown = await Promise.all(
    Object.entries(command.subcommands ?? {}).map(async ([word, load]) => ((await load()).hidden ? [] : [word])),
  );
  const { name, choices } = command.args?.[args.length] ?? {};
  return choices ?? (name === "REF" || name === "CLUSTER" ? fromCluster(invocation, name) : shown.flat());
}

/** What the last word may become, one to a line. A line that is wrong, or a cluster out of reach, offers nothing. */
export async function complete(root: Command, words: string[]): Promise<string> {
  const last = words.at(-1) ?? "";
  const [, inline, current = last] = /^(--[a-z-]+)=(.*)$/.exec(last) ?? [];
  const before = [...words.slice(0, -1), ...(inline ? [inline] : [])];
  const invocation = begin(root, "");
  // A flag that lacks its value is refused, but only after all before it has been taken in.
  const refused = await consume(invocation, before).then(
    () => false,
    () => true,
  );
  const [, flag] =
    Object.entries(invocation.flags).find(
      ([name, { short, value }]) => value && [`--${name}`, `-${short}`].includes(before.at(-1) ?? ""),
    ) ?? [];
  if (refused && !flag) return THEN.nothing;
  const offered = await (flag ? flagValues(invocation, flag) : nextWords(invocation, current)).catch(() => []);
  const expected = flag?.value ?? invocation.command.args?.[invocation.args.length]?.name ?? "";
  const matches = offered.filter((word) => word.startsWith(current));
  return [...matches, /^(FILE|DIR)/.test(expected) ? THEN.files : THEN.nothing].join("\n");
}
