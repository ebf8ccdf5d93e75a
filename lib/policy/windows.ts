import { Cron } from "croner";
import type { TerraformPolicy } from "../api/kinds.ts";
import type { ChangeWindow } from "../api/schemas/policy.ts";
import { MAX_RULE_MESSAGE_BYTES } from "../api/schemas/policy.ts";
import { parseDuration, printable, truncate } from "../encoding/text.ts";
import { messageOf, withErrorPrefix } from "../kube/errors.ts";
import { MAX_WINDOW_STEPS } from "../workspace/policy/limits.ts";
import type { WindowState } from "../workspace/snapshot.ts";

interface CompiledWindow {
  type: ChangeWindow["type"];
  /** Such as: the window nights of the policy prod. */
  title: string;
  duration: number;
  /** The first time after the given one at which it begins. */
  next(after: number): number;
}

function compileWindow(
  policy: string,
  { name, type, schedule, duration, timeZone = "UTC" }: ChangeWindow,
): CompiledWindow {
  if (!(parseDuration(duration) > 0)) throw new Error("its duration is zero");
  // The library would take such a text for a single date.
  if (schedule.includes(":")) throw new Error("its schedule must have five fields, and the zone belongs in timeZone");
  try {
    new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    throw new Error(`its timeZone ${timeZone} is not known; use a name such as Europe/Berlin`);
  }
  // As in Vixie cron, a time of day that the clocks skip begins when they have jumped, and one that they repeat begins once.
  const options = { timezone: timeZone, mode: "5-part", fixedTimeRule: "no-wildcard" } as const;
  const cron = withErrorPrefix("its schedule", () => new Cron(schedule, options));
  const next = (after: number): number => cron.nextRun(new Date(after))?.getTime() ?? Infinity;
  if (next(Date.UTC(2000, 0)) === Infinity) throw new Error("its schedule matches no date");
  return { type, title: `${name} of the policy ${policy}`, duration: parseDuration(duration), next };
}

/** Why a window cannot be used, if it cannot. */
export function windowError(window: ChangeWindow): string | undefined {
  try {
    compileWindow("", window);
    return undefined;
  } catch (error) {
    return truncate(printable(messageOf(error).replace("CronPattern: ", "")), MAX_RULE_MESSAGE_BYTES);
  }
}

/** What one freeze, or one policy's Allow windows together, say of a moment, and a time until which that holds. */
interface Answer {
  open: boolean;
  until: number;
  why: string;
}

function coverage({ next, duration }: CompiledWindow, time: number): { inside: boolean; until: number } {
  const start = next(time - duration);
  return start <= time ? { inside: true, until: start + duration } : { inside: false, until: start };
}

function answersAt(windows: CompiledWindow[], time: number): Answer[] {
  const { Allow: allows = [], Freeze: freezes = [] } = Object.groupBy(windows, ({ type }) => type);
  const answers = freezes.map((freeze) => {
    const { inside, until } = coverage(freeze, time);
    return { open: !inside, until, why: `The freeze ${freeze.title}` };
  });
  if (allows.length === 0) return answers;
  const all = allows.map((allow) => ({ ...coverage(allow, time), why: `The change window ${allow.title}` }));
  const byTime = all.toSorted((a, b) => a.until - b.until);
  const { inside, ...decisive } = byTime.findLast((one) => one.inside) ?? (byTime[0] as (typeof all)[number]);
  return [...answers, { open: inside, ...decisive }];
}

function answerAt(policies: CompiledWindow[][], time: number): Answer {
  const answers = policies.flatMap((windows) => answersAt(windows, time)).sort((a, b) => a.until - b.until);
  return answers.findLast(({ open }) => !open) ?? (answers[0] as Answer);
}

/** Changes are allowed when every policy allows them. At least one of the policies must have a window. */
export function windowStateAt(policies: TerraformPolicy[], now: number): WindowState {
  for (const { metadata, spec } of policies)
    for (const window of spec.windows ?? []) {
      const error = windowError(window);
      if (error)
        return { is: "invalid", why: `The window ${window.name} of the policy ${metadata.name} is invalid: ${error}.` };
    }
  const compiled = policies.map(({ metadata, spec }) =>
    (spec.windows ?? []).map((one) => compileWindow(metadata.name, one)),
  );
  const { open, why, until: first } = answerAt(compiled, now);
  const steps = MAX_WINDOW_STEPS / compiled.flat().length;
  let [until, exact] = [first, false];
  for (let step = 0; step < steps && !exact && until < Infinity; step++) {
    const later = answerAt(compiled, until);
    if (later.open === open) until = later.until;
    else exact = true;
  }
  return open ? { is: "open", until } : { is: "closed", until, exact, why };
}
