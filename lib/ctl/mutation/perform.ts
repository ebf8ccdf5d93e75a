import { messageOf } from "../../kube/errors.ts";
import { warningLines } from "../../term/layout.ts";
import { confirm, type OutputStream } from "../../term/terminal.ts";
import type { Ctl } from "../context.ts";
import { withNextStep } from "../errors.ts";
import { draw, isForPrograms, show } from "../print.ts";
import { proposalView } from "../views/action.ts";
import { audit } from "./audit.ts";
import { Follower } from "./follow.ts";
import { Journal } from "./journal.ts";
import type { Plan, Proposal } from "./plan.ts";

export interface Consent {
  dryRun: boolean;
  yes: boolean;
  /** Milliseconds to follow the effect for. */
  wait?: number;
  /** For the audit Event. */
  command: string[];
}

interface Outcome extends Proposal {
  dryRun: boolean;
  written: string[];
  error?: string;
}

async function applyAndAudit(ctl: Ctl, plan: Plan, { command }: Consent, outcome: Outcome): Promise<void> {
  const journal = new Journal(ctl.kube);
  const failure = await plan.apply(journal).then(
    () => undefined,
    (error) => messageOf(withNextStep(error, ctl.kube.server)),
  );
  outcome.written = journal.written.map(({ name }) => name);
  const warnings = await audit(ctl.kube, journal.written, { reason: plan.reason, command, failure });
  outcome.warnings = [...outcome.warnings, ...warnings];
  draw(ctl, ctl.terminal.err, warnings, (all, style) => warningLines(style, all));
  if (failure) throw new Error(outcome.written.length > 0 ? `only partly done: ${failure}` : failure);
}

async function carryOut(ctl: Ctl, plan: Plan, consent: Consent, outcome: Outcome, human: OutputStream): Promise<void> {
  const needed = plan.changes.length > 0;
  if (consent.dryRun) return human.write(needed ? "\nThis was a dry run; nothing was changed.\n" : "");
  if (needed && !consent.yes) await confirm(ctl.terminal);
  using follower = consent.wait === undefined ? undefined : await Follower.begin(ctl, plan.goals, human);
  await applyAndAudit(ctl, plan, consent, outcome);
  if (needed) human.write(`${consent.yes ? "\n" : ""}${follower ? "Written. Waiting for the effect." : "Done."}\n`);
  await follower?.finish(consent.wait ?? 0);
}

/** Prints the plan, gets consent, applies, audits and follows. A dry run is the same path, cut short. */
export async function perform(ctl: Ctl, plan: Plan, consent: Consent): Promise<void> {
  const { summary, details, changes, warnings } = plan;
  const outcome: Outcome = { summary, details, changes, warnings, dryRun: consent.dryRun, written: [] };
  const { out, err } = ctl.terminal;
  // Nobody must be asked about a plan that has gone into a file.
  const unseen = !consent.yes && !consent.dryRun && ctl.terminal.ask && out.rows === undefined;
  const human = isForPrograms(ctl) || unseen ? err : out;
  draw(ctl, human, outcome, proposalView);
  try {
    await carryOut(ctl, plan, consent, outcome, human);
  } catch (error) {
    outcome.error = messageOf(error);
    throw error;
  } finally {
    if (isForPrograms(ctl)) show(ctl, outcome, proposalView);
  }
}
