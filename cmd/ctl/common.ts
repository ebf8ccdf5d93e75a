import type { Ctl } from "../../lib/ctl/context.ts";
import type { Mutation } from "../../lib/ctl/mutation/mutation.ts";
import { UsageError } from "../../lib/term/usage-error.ts";
import { type Command, command, type Invocation } from "../command.ts";
import { type Args, choice, duration, kubeName, path, positional, textFlag, toggle, type Values } from "../flags.ts";

export const CONNECTION = {
  namespace: { ...kubeName("The namespace (default: the context's)"), valueHint: "NAMESPACE", alias: "n" },
  "all-namespaces": { ...toggle("Include every namespace"), alias: "A" },
  context: textFlag("CONTEXT", "The kubeconfig context to use"),
  kubeconfig: { ...path("FILE", "The kubeconfig (default $KUBECONFIG or ~/.kube/config)"), secret: true },
  output: {
    ...choice("The output format: table, wide, json or yaml", "table", ["table", "wide", "json", "yaml"]),
    valueHint: "FORMAT",
    alias: "o",
  },
};

export const CONSENT = {
  "dry-run": toggle("Print what would change, and change nothing"),
  yes: { ...toggle("Do not ask for confirmation"), alias: "y" },
  wait: toggle("Wait until the change has taken effect"),
  timeout: duration("The time limit for --wait", "1h"),
};

export const REF = positional("tc/NAME, tcp/NAME, tm/NAME or tmp/NAME, or the name of a Cluster");
export const CLUSTER = positional("The name of a Cluster");

type About<F extends Args> = Pick<Command<F>, "meta" | "args" | "examples"> & {
  /** Takes --all-namespaces, as long as no object is named. */
  fleetWide?: boolean;
};

async function withCtl(
  { fleetWide }: About<Args>,
  { values, words, args }: Invocation,
  work: (ctl: Ctl) => Promise<number | undefined>,
): Promise<number | undefined> {
  const connection = values as Values<typeof CONNECTION>;
  if (connection["all-namespaces"] && (!fleetWide || args.length > 0))
    throw new UsageError("a named object is in one namespace; use -n instead of -A");
  const { withCtl: inContext } = await import("../../lib/ctl/context.ts");
  const program = words.slice(0, words.indexOf("ctl") + 1 || 1).join(" ");
  return inContext(connection, program, work);
}

/** A command that changes nothing in the cluster. */
export function reading<const F extends Args>(
  about: About<F>,
  show: (ctl: Ctl, args: string[], flags: Values<F>) => Promise<number | undefined>,
): Command {
  return command<F>({
    ...about,
    run: (flags, invocation) => withCtl(about, invocation, (ctl) => show(ctl, invocation.args, flags)),
  });
}

/** A command that only describes a change. Showing, confirming, applying and auditing it are done here. */
export function writing<const F extends Args>(
  about: About<F>,
  plan: (ctl: Ctl, args: string[], flags: Values<F>) => Promise<Mutation>,
): Command {
  return command({
    ...about,
    args: { ...about.args, ...CONSENT },
    run: (flags, invocation) =>
      withCtl(about, invocation, async (ctl) => {
        const { words, args, typed } = invocation;
        const { "dry-run": dryRun, yes, wait, timeout } = flags as Values<typeof CONSENT>;
        const { runMutation } = await import("../../lib/ctl/mutation/run.ts");
        const consent = { dryRun, yes, wait: wait ? timeout : undefined, command: [...words, ...args, ...typed] };
        await runMutation(ctl, await plan(ctl, args, flags as Values<F>), consent);
      }),
  });
}
