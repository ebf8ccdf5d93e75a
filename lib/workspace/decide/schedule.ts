import type { DecisionReason } from "../../catalog/decisions.ts";
import { sha256 } from "../../encoding/json.ts";
import { backoff } from "../../kube/backoff.ts";
import { lacksChosenOutputs } from "../outputs/chosen.ts";
import { isPending, kindStatusOf, readOutputs } from "../outputs/read.ts";
import type { WorkspaceRecord } from "../record/format.ts";
import type { Snapshot } from "../snapshot.ts";
import { type Start, type Wait, wait } from "./decision.ts";
import { startOrWait } from "./preconditions.ts";
import { requestedRun } from "./requests.ts";
import { ownState } from "./state.ts";

interface ScheduledCheck {
  op: "refresh" | "drift";
  reason: DecisionReason;
  at: number;
  urgent?: boolean;
}

const PENDING = { first: 30_000, cap: 300_000 };
/** For a kind that must be checked, under a manager whose own default is none. */
const FALLBACK_INTERVAL = 30 * 60_000;

/** Milliseconds between drift checks; 0 when there are none. */
export function driftInterval({ alwaysChecked, effective, settings }: Snapshot): number {
  const chosen = effective.driftSeconds === undefined ? settings.driftInterval : effective.driftSeconds * 1000;
  return alwaysChecked ? chosen || settings.driftInterval || FALLBACK_INTERVAL : chosen;
}

function latest(...times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.max(...known) : undefined;
}

/**
 * An interval after the last time, plus up to 10% jitter. With no last time, somewhere within one interval.
 * Both are derived from the object's name, so a fleet is spread out and a restart moves nothing.
 */
function after({ ref, record, now }: Snapshot, last: number | undefined, interval: number): number {
  const place = Number.parseInt(sha256(ref.suffix).slice(0, 8), 16) / 2 ** 32;
  return Math.round(last === undefined ? (record.since ?? now) + interval * place : last + interval * (1 + place / 10));
}

/** When a run last read the infrastructure. */
export function lastSampledAt({ succeededAt: { apply, driven, refresh, drift } }: WorkspaceRecord): number | undefined {
  return latest(apply, driven, refresh, drift);
}

/** Every refresh and drift check that is planned or asked for, with its time. */
export function scheduledChecks(snapshot: Snapshot): ScheduledCheck[] {
  const { refreshAfterApply, record, now } = snapshot;
  const { drift } = record.succeededAt;
  const apply = latest(record.succeededAt.apply, record.succeededAt.driven);
  const outputs = readOutputs(snapshot);
  const sampled = lastSampledAt(record);
  const due: ScheduledCheck[] = [];

  const request = requestedRun(snapshot);
  if (request === "drift" || request === "refresh") due.push({ op: request, reason: "Requested", at: now });
  if (record.recovered === "unchecked" && !record.drift) due.push({ op: "drift", reason: "StateRecovered", at: now });
  const interval = driftInterval(snapshot);
  if (interval > 0)
    due.push({
      op: "drift",
      reason: "DriftCheckDue",
      at: after(snapshot, latest(record.succeededAt.apply, drift), interval),
    });

  // A mutable object is planned, because no inputs have the hash that the Go provider left on its state.
  if (record.fromGo && !snapshot.mutable && !drift) due.push({ op: "drift", reason: "DriftCheckDue", at: now });
  if (lacksChosenOutputs(snapshot)) due.push({ op: "refresh", reason: "OutputsChosen", at: now });
  const pending = outputs !== undefined && isPending(outputs);
  if (refreshAfterApply && apply && apply === sampled && (pending || outputs?.health?.reason === "HealthUnknown")) {
    due.push({ op: "refresh", reason: "AfterApply", at: apply });
  } else if (pending) {
    const delay = backoff((record.samples?.pending ?? 0) + 1, PENDING.first, PENDING.cap);
    due.push({ op: "refresh", reason: "HealthPending", at: after(snapshot, sampled, delay) });
  }
  const own = kindStatusOf(snapshot).refresh;
  if (!own) return due;
  const { reason, urgent, seconds } = own;
  const recurring = { op: "refresh", reason, urgent, at: after(snapshot, sampled, seconds * 1000) } as const;
  return urgent ? [recurring, ...due] : [...due, recurring];
}

/** Checks run with the recorded inputs, whatever the current ones are waiting for. */
export function checkDue(snapshot: Snapshot, onlyUrgent = false): Start | Wait {
  const { now, record, desired, rotated } = snapshot;
  const inputs = rotated ?? record.inputs;
  const state = ownState(snapshot);
  // A pushed state has had no apply. This is how to see what the first one would do.
  if (!onlyUrgent && state?.resources && !state.inputsHash && desired?.rendered && requestedRun(snapshot) === "drift")
    return startOrWait(snapshot, { op: "drift", reason: "Requested", inputs: desired.rendered });
  const planned =
    inputs && state?.inputsHash ? scheduledChecks(snapshot).filter(({ urgent }) => urgent || !onlyUrgent) : [];
  // After an urgent refresh, a request goes first, and then a drift check, which is a refresh too. One that backs off leaves the way to the next.
  const tries = planned.flatMap(({ op, reason, at, urgent }) =>
    inputs && at <= now ? startOrWait(snapshot, { op, reason, inputs, urgent }) : [],
  );
  const start = tries.find((attempt) => attempt.do === "start");
  if (start) return start;
  const waits = tries.filter((attempt) => attempt.do === "wait");
  const times = [...planned.map(({ at }) => at), ...waits.map(({ until }) => until ?? 0)].filter((time) => time > now);
  return {
    ...(waits[0] ?? wait("UpToDate", "Nothing is due.")),
    until: times.length > 0 ? Math.min(...times) : undefined,
  };
}

/** The check, if it can start, and otherwise the wait, which ends no later than the check is due. */
export function checkDuring(waiting: Wait, check: Start | Wait): Start | Wait {
  if (check.do === "start") return { ...check, also: waiting };
  const times = [waiting.until, check.until].filter((time) => time !== undefined);
  return { ...waiting, also: check, until: times.length > 0 ? Math.min(...times) : undefined };
}
