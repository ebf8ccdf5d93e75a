import type { Ctl } from "../../lib/ctl/context.ts";
import type { Mutation } from "../../lib/ctl/mutation/mutation.ts";
import { ROLE_NAMES } from "../../lib/kinds/index.ts";
import { UsageError } from "../../lib/term/usage-error.ts";
import { type Argument, type Command, command, type Invocation } from "../command.ts";
import { choice, duration, type Flags, kubeName, path, required, text, toggle, type Values } from "../flags.ts";

export const CONNECTION = {
  namespace: { ...kubeName("The namespace (default: the context's)"), value: "NAMESPACE", short: "n" },
  "all-namespaces": { ...toggle("Look in every namespace"), short: "A" },
  context: text("CONTEXT", "The kubeconfig's context to use"),
  kubeconfig: { ...path("FILE", "The kubeconfig (default $KUBECONFIG or ~/.kube/config)"), secret: true },
  output: {
    ...choice("table, wide, json or yaml", "table", ["table", "wide", "json", "yaml"]),
    value: "FORMAT",
    short: "o",
  },
};

export const CONSENT = {
  "dry-run": toggle("Print the plan and stop"),
  yes: { ...toggle("Go on without asking"), short: "y" },
  wait: toggle("Follow the effect to its end"),
  timeout: duration("How long --wait waits", "1h"),
};

export const ROLE = required(choice("What the module makes", "cluster", [...ROLE_NAMES]));

export const REF: Argument = { name: "REF" };
export const CLUSTER: Argument = { name: "CLUSTER" };

type About<F extends Flags> = Pick<Command<F>, "description" | "args" | "flags" | "examples"> & {
  /** Takes --all-namespaces, as long as no object is named. */
  fleetWide?: boolean;
};

async function withCtl(
  { fleetWide }: About<Flags>,
  { values, words, args }: Invocation,
  work: (ctl: Ctl) => Promise<number | undefined>,
): Promise<number | undefined> {
  const connection = values as Values<typeof CONNECTION>;
  if (connection["all-namespaces"] && (!fleetWide || args.length > 0))
    throw new UsageError("a named object is in one namespace; use -n in place of -A");
  const { withCtl: inContext } = await import("../../lib/ctl/context.ts");
  const program = words.slice(0, words.indexOf("ctl") + 1 || 1).join(" ");
  return inContext(connection, program, work);
}

/** A command that changes nothing in the cluster. */
export function reading<const F extends Flags>(
  about: About<F>,
  show: (ctl: Ctl, args: string[], flags: Values<F>) => Promise<number | undefined>,
): Command {
  return command<F>({
    ...about,
    run: (flags, invocation) => withCtl(about, invocation, (ctl) => show(ctl, invocation.args, flags)),
  });
}

/** A command that only plans. The framework confirms, applies and audits. */
export function writing<const F extends Flags>(
  about: About<F>,
  plan: (ctl: Ctl, args: string[], flags: Values<F>) => Promise<Mutation>,
): Command {
  return command({
    ...about,
    flags: { ...about.flags, ...CONSENT },
    run: (flags, invocation) =>
      withCtl(about, invocation, async (ctl) => {
        const { words, args, typed } = invocation;
        const { "dry-run": dryRun, yes, wait, timeout } = flags as Values<typeof CONSENT>;
        const { runMutation: perform } = await import("../../lib/ctl/mutation/run.ts");
        const consent = { dryRun, yes, wait: wait ? timeout : undefined, command: [...words, ...args, ...typed] };
        await perform(ctl, await plan(ctl, args, flags as Values<F>), consent);
        return 0;
      }),
  });
}
