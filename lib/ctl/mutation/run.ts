import { messageOf } from "../../kube/errors.ts";
import type { OutputStream } from "../../term/terminal.ts";
import { confirm } from "../../term/terminal.ts";
import type { Ctl } from "../context.ts";
import { withNextStep } from "../errors.ts";
import { draw, isMachineReadable, printWarnings, show } from "../print.ts";
import { mutationView } from "../views/mutation.ts";
import { recordAudit } from "./audit.ts";
import { GoalWatcher } from "./goal-watcher.ts";
import type { Mutation, MutationPreview } from "./mutation.ts";
import { GuardedWriter } from "./writer.ts";

export interface MutationOptions {
  dryRun: boolean;
  yes: boolean;
  /** Milliseconds to follow the effect for. */
  wait?: number;
  /** For the audit Event. */
  command: string[];
}

interface Outcome extends MutationPreview {
  dryRun: boolean;
  written: string[];
  error?: string;
}

export async function applyAndAudit(
  ctl: Ctl,
  mutation: Mutation,
  command: string[],
  outcome: Pick<Outcome, "written" | "warnings">,
): Promise<void> {
  const writer = new GuardedWriter(ctl.kube);
  const cause = await mutation.apply(writer).then(
    () => undefined,
    (error) => withNextStep(error, ctl.kube.server),
  );
  const failure = cause === undefined ? undefined : messageOf(cause);
  outcome.written = writer.written.map(({ name }) => name);
  const warnings = await recordAudit(ctl.kube, writer.written, { reason: mutation.reason, command, failure });
  outcome.warnings = [...outcome.warnings, ...warnings];
  printWarnings(ctl, warnings);
  if (failure)
    throw outcome.written.length > 0 ? new Error(`only partly done: ${failure}`) : new Error(failure, { cause });
}

export function previewOf({ summary, details = [], changes, warnings }: Mutation): MutationPreview {
  return { summary, details, changes, warnings: warnings.filter((warning): warning is string => Boolean(warning)) };
}

/** The user must see the preview before being asked, even if stdout is redirected. */
export function previewStream(ctl: Ctl, { yes, dryRun }: MutationOptions): OutputStream {
  const { out, err, ask } = ctl.terminal;
  return isMachineReadable(ctl) || (!yes && !dryRun && ask && out.rows === undefined) ? err : out;
}

/** Prints the preview, asks for confirmation, applies, audits and waits. A dry run stops after the preview. */
export async function runMutation(ctl: Ctl, mutation: Mutation, options: MutationOptions): Promise<void> {
  const outcome: Outcome = { ...previewOf(mutation), dryRun: options.dryRun, written: [] };
  const human = previewStream(ctl, options);
  draw(ctl, human, outcome, mutationView);
  try {
    const needed = mutation.changes.length > 0;
    if (options.dryRun) return human.write(needed ? "\nThis was a dry run; nothing was changed.\n" : "");
    if (needed && !options.yes) await confirm(ctl.terminal);
    using watcher = options.wait === undefined ? undefined : await GoalWatcher.begin(ctl, mutation.goals, human);
    await applyAndAudit(ctl, mutation, options.command, outcome);
    if (needed) human.write(`${options.yes ? "\n" : ""}${watcher ? "Written. Waiting for the effect." : "Done."}\n`);
    await watcher?.finish(options.wait ?? 0);
  } catch (error) {
    outcome.error = messageOf(error);
    throw error;
  } finally {
    if (isMachineReadable(ctl)) show(ctl, outcome, mutationView);
  }
}
