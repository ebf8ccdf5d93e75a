import type { FleetScope } from "../../lib/ctl/commands/fleet.ts";
import type { Ctl } from "../../lib/ctl/context.ts";
import type { FleetMutation } from "../../lib/ctl/mutation/fleet.ts";
import type { Mutation } from "../../lib/ctl/mutation/mutation.ts";
import type { SelectionFlags } from "../../lib/ctl/selection.ts";
import type { LabelSelector } from "../../lib/kube/selector.ts";
import { parseSelector } from "../../lib/kube/selector.ts";
import { UsageError } from "../../lib/term/usage-error.ts";
import { type Command, command, type Invocation } from "../command.ts";
import type { Flag, Positional } from "../flags.ts";
import {
  type Args,
  choice,
  duration,
  kubeName,
  optional,
  path,
  positional,
  positionalsOf,
  repeated,
  textFlag,
  toggle,
  type Values,
  whole,
} from "../flags.ts";
import { untilTerminated } from "../termination.ts";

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

export const SELECTION = {
  selector: {
    type: "string",
    alias: "l",
    valueHint: "SELECTOR",
    description: "Select objects by their own labels and those of their Cluster, in place of naming one",
    read: parseSelector,
    expected: "a label selector such as env=prod,tier!=canary",
  } satisfies Flag<LabelSelector> as Flag<LabelSelector>,
  kind: repeated(textFlag("KIND", "Select only these kinds, such as tc,tmp; may be repeated")),
};

const MAX_PARALLEL = optional(
  whole(
    "With -l or -A: change at most this many objects at a time, wait for each, and stop at the first failure",
    1,
    1,
  ),
);

/** What a command does with -l or -A: run for each object in a scope, plan all at once, or refuse with a reason. */
type ForMany<F extends Args> =
  | FleetScope
  | ((flags: Values<F>) => FleetScope)
  | { plan(ctl: Ctl, flags: Values<F> & SelectionFlags): Promise<FleetMutation> }
  | { refuse: string };

/** The first argument of a command, as one that -l or -A can replace. */
export function selectable(argument: Positional): Positional {
  return { ...argument, replacedBy: ["selector", "all-namespaces"] };
}

type About<F extends Args> = Pick<Command<F>, "meta" | "args" | "examples"> & {
  /** Takes --all-namespaces, as long as no object is named. */
  fleetWide?: boolean;
};

async function connected(
  { fleetWide }: About<Args>,
  { values, words, args }: Invocation,
  work: (ctl: Ctl) => Promise<number | undefined>,
): Promise<number | undefined> {
  const connection = values as Values<typeof CONNECTION>;
  if (connection["all-namespaces"] && (!fleetWide || args[0]))
    throw new UsageError("a named object is in one namespace; use -n instead of -A");
  const { withCtl } = await import("../../lib/ctl/context.ts");
  const program = words.slice(0, words.indexOf("ctl") + 1 || 1).join(" ");
  return withCtl(connection, program, work);
}

/** A command that changes nothing in the cluster. */
export function reading<const F extends Args>(
  about: About<F>,
  show: (ctl: Ctl, args: string[], flags: Values<F>) => Promise<number | undefined>,
): Command {
  return command<F>({
    ...about,
    run: (flags, invocation) => connected(about, invocation, (ctl) => show(ctl, invocation.args, flags)),
  });
}

/** A command's own arguments, with the consent flags. With `many`, -l or -A can replace the first argument. */
function writeArgs(own: Args = {}, many?: object | string): Args {
  const [first] = positionalsOf({ args: own });
  if (!many || !first) return { ...own, ...CONSENT };
  const args = { ...own, [first.name]: selectable(own[first.name] as Positional), ...CONSENT };
  if (typeof many === "object" && "refuse" in many)
    return { ...args, selector: { ...SELECTION.selector, description: `Refused, since ${many.refuse}` } };
  return { ...args, ...SELECTION, "max-parallel": MAX_PARALLEL };
}

/** A command that only describes a change. Showing, confirming, applying and auditing it are done here. */
export function writing<const F extends Args>(
  { many, ...about }: About<F> & { many?: ForMany<NoInfer<F>> },
  plan: (ctl: Ctl, args: string[], flags: Values<F>) => Promise<Mutation>,
): Command {
  return command({
    ...about,
    args: writeArgs(about.args, many),
    run(values, invocation) {
      const flags = values as Values<F> & SelectionFlags & Values<typeof CONSENT> & Values<typeof CONNECTION>;
      const { "dry-run": dryRun, yes, timeout, selector, kind, "all-namespaces": everywhere, namespace } = flags;
      const maxParallel = values["max-parallel"] as number | undefined;
      const { words, args, typed } = invocation;
      const wait = flags.wait || maxParallel ? timeout : undefined;
      const consent = { dryRun, yes, wait, command: [...words, ...args.filter(Boolean), ...typed] };
      if (!many || !(selector || everywhere)) {
        if (many && (kind || maxParallel)) throw new UsageError("--kind and --max-parallel need -l or -A");
        return connected(about, invocation, async (ctl) => {
          const { runMutation } = await import("../../lib/ctl/mutation/run.ts");
          await runMutation(ctl, await plan(ctl, args, flags), consent);
        });
      }
      if (typeof many === "object" && "refuse" in many) throw new UsageError(`${many.refuse}; name one object`);
      if (everywhere && namespace) throw new UsageError("give either -n or -A, not both");
      return connected({ ...about, fleetWide: true }, invocation, async (ctl) => {
        const { planForSelection } = await import("../../lib/ctl/commands/fleet.ts");
        const { runFleetMutation } = await import("../../lib/ctl/mutation/fleet.ts");
        const planOne = (own: Ctl, name: string): Promise<Mutation> => plan(own, [name, ...args.slice(1)], flags);
        const fleet = await (typeof many === "object"
          ? many.plan(ctl, flags)
          : planForSelection(ctl, flags, typeof many === "string" ? many : many(flags), planOne));
        return runFleetMutation(ctl, fleet, { ...consent, maxParallel, untilStopped: untilTerminated });
      });
    },
  });
}
