import { mapLimited } from "../../io/map-limited.ts";
import { sleep } from "../../kube/backoff.ts";
import { hasCode, messageOf, Unreachable } from "../../kube/errors.ts";
import { span } from "../../term/layout.ts";
import { confirm } from "../../term/terminal.ts";
import { UsageError } from "../../term/usage-error.ts";
import { CTL_CONCURRENCY } from "../concurrency.ts";
import { type Ctl, listedNamespace } from "../context.ts";
import { apiMessageOf, NotApplicable } from "../errors.ts";
import type { PlanGroup } from "../plan-groups.ts";
import { draw, isMachineReadable, show } from "../print.ts";
import type { NamedObject } from "../refs.ts";
import { inNamespaceOf } from "../selection.ts";
import { fleetPreviewView, fleetProgressView, fleetResultView } from "../views/fleet.ts";
import type { GoalResult } from "./goal.ts";
import { checkGoal } from "./goal-watcher.ts";
import type { Mutation, MutationPreview } from "./mutation.ts";
import type { RolloutState, RolloutStep } from "./rollout.ts";
import { rollOut } from "./rollout.ts";
import type { MutationOptions } from "./run.ts";
import { applyAndAudit, previewOf, previewStream } from "./run.ts";

/** One selected object, with its mutation or with why it has none. */
type FleetItem = { subject: NamedObject } & ({ mutation: Mutation } | { skipped: string } | { refused: string });

export interface FleetMutation {
  items: FleetItem[];
  /** Shown in place of each object's changes. */
  groups?: PlanGroup[];
}

export interface FleetEntry extends Pick<MutationPreview, "changes" | "warnings"> {
  namespace?: string;
  object: string;
  state: RolloutState | "skipped" | "refused";
  summary?: string;
  details?: string[];
  message?: string;
}

export interface FleetOutcome {
  /** Not set with `-A`. */
  namespace?: string;
  groups?: PlanGroup[];
  objects: FleetEntry[];
  dryRun: boolean;
  error?: string;
}

interface FleetOptions extends MutationOptions {
  maxParallel?: number;
  /** Called only after the question, which Ctrl-C must end at once. */
  untilStopped(): AbortSignal;
}

const POLL = 1000;
const INTERRUPTED = 130;

/** Plans a command for each object. What is wrong with one object is noted, and any other error ends the command. */
export async function planEach<T extends NamedObject>(
  ctl: Ctl,
  subjects: T[],
  plan: (ctl: Ctl, subject: T) => Promise<Mutation>,
): Promise<FleetItem[]> {
  if (subjects.length === 0) {
    const where = ctl.allNamespaces ? "any namespace" : `the namespace ${ctl.namespace}`;
    throw new Error(`no object matches in ${where}, so nothing was changed`);
  }
  return mapLimited(subjects, CTL_CONCURRENCY, async (subject): Promise<FleetItem> => {
    try {
      return { subject, mutation: await plan(inNamespaceOf(ctl, subject), subject) };
    } catch (error) {
      if (error instanceof UsageError || error instanceof Unreachable || hasCode(error, 401)) throw error;
      const why = apiMessageOf(error);
      return error instanceof NotApplicable ? { subject, skipped: why } : { subject, refused: why };
    }
  });
}

/** An object that needs no write is still waited for, since an earlier command may have started its Job. */
function entryOf(item: FleetItem, waiting: boolean): FleetEntry {
  const { name: object, object: found } = item.subject;
  const entry = { namespace: found.metadata.namespace, object, changes: [], warnings: [] };
  if ("skipped" in item) return { ...entry, state: "skipped", message: item.skipped };
  if ("refused" in item) return { ...entry, state: "refused", message: item.refused };
  const { summary, details, changes, warnings } = previewOf(item.mutation);
  if (changes.length > 0) return { ...entry, state: "untouched", summary, details, changes, warnings };
  return {
    ...entry,
    state: waiting && item.mutation.goals.length > 0 ? "running" : "skipped",
    message: summary,
    warnings,
  };
}

/** Polls, since a watch for each object of a fleet would use up the connections. */
async function awaitGoals(
  ctl: Ctl,
  { goals }: Mutation,
  began: number,
  timeout: number,
  signal: AbortSignal,
): Promise<GoalResult | undefined> {
  let result: GoalResult | undefined = { ok: true, message: "Done." };
  for (const goal of goals) {
    for (result = await checkGoal(ctl, goal); !result; result = await checkGoal(ctl, goal)) {
      if (ctl.now() > began + timeout) return { ok: false, message: `It has not finished in ${span(timeout)}.` };
      await sleep(POLL, signal);
      if (signal.aborted) return undefined;
    }
    if (!result.ok) break;
  }
  return result;
}

function stepOf(
  ctl: Ctl,
  mutation: Mutation,
  entry: FleetEntry,
  options: FleetOptions,
  progress: () => void,
): RolloutStep {
  const { wait, command } = options;
  let began = 0;
  return {
    async write() {
      began = ctl.now();
      if (entry.changes.length > 0) await applyAndAudit(ctl, mutation, command, Object.assign(entry, { written: [] }));
    },
    wait: wait === undefined ? undefined : (signal) => awaitGoals(ctl, mutation, began, wait, signal),
    report(state, message) {
      Object.assign(entry, { state, message });
      progress();
    },
  };
}

function failureOf(objects: FleetEntry[]): string | undefined {
  const count = (...states: FleetEntry["state"][]): number =>
    objects.filter(({ state }) => states.includes(state)).length;
  const parts = [
    count("failed") && `${count("failed")} failed`,
    count("refused") && `${count("refused")} refused`,
    count("changed") && `${count("changed")} changed after the preview`,
  ].filter(Boolean);
  return parts.length > 0 ? `not all objects are done: ${parts.join(", ")}` : undefined;
}

/** As `runMutation`, for many objects: one preview, one question, and a report on each object. Returns the exit code. */
export async function runFleetMutation(
  ctl: Ctl,
  { items, groups }: FleetMutation,
  options: FleetOptions,
): Promise<number> {
  const { dryRun, yes, wait, maxParallel } = options;
  const objects = items.map((item) => entryOf(item, wait !== undefined));
  const outcome: FleetOutcome = { namespace: listedNamespace(ctl), groups, objects, dryRun };
  const human = previewStream(ctl, options);
  const stepsIn = (state: RolloutState): RolloutStep[] =>
    items.flatMap((item, index) => {
      const entry = objects[index] as FleetEntry;
      const progress = (): void =>
        draw(ctl, human, { ...outcome, groups: undefined, objects: [entry] }, fleetProgressView);
      return "mutation" in item && entry.state === state ? stepOf(ctl, item.mutation, entry, options, progress) : [];
    });
  const [underWay, due] = [stepsIn("running"), stepsIn("untouched")];
  draw(ctl, human, outcome, fleetPreviewView);
  try {
    if (dryRun) human.write("\nThis was a dry run; nothing was changed.\n");
    else if (underWay.length + due.length > 0) {
      if (due.length > 0 && !yes) await confirm(ctl.terminal);
      const interrupt = options.untilStopped();
      human.write("\n");
      // Those under way come first, so that they count towards the limit.
      await rollOut([...underWay, ...due], maxParallel, interrupt);
      draw(ctl, human, outcome, fleetResultView);
      if (interrupt.aborted) {
        outcome.error = "interrupted; run the command again to continue";
        ctl.terminal.err.write(`captf: ${outcome.error}\n`);
        return INTERRUPTED;
      }
    }
    const failure = failureOf(objects);
    if (failure) throw new Error(failure);
    return 0;
  } catch (error) {
    outcome.error = messageOf(error);
    throw error;
  } finally {
    if (isMachineReadable(ctl)) show(ctl, outcome, fleetResultView);
  }
}
