import type { DecisionReason } from "../../catalog/decisions.ts";
import { sha256 } from "../../encoding/json.ts";
import { isPending, readOutputs } from "../outputs/read.ts";
import type { Snapshot } from "../snapshot.ts";
import { type Start, type Wait, wait } from "./decision.ts";
import { launch, requestedRun } from "./preconditions.ts";
import { ownState } from "./state.ts";

export interface Due {
  op: "refresh" | "drift";
  reason: DecisionReason;
  at: number;
}

const PENDING = { first: 30_000, cap: 300_000 };
/** For a role that must be checked, under a manager whose own default is none. */
const FALLBACK_INTERVAL = 30 * 60_000;

/** Milliseconds between drift checks; 0 when there are none. */
export function driftInterval({ role, policy, settings }: Snapshot): number {
  const chosen = policy.driftSeconds === undefined ? settings.driftInterval : policy.driftSeconds * 1000;
  return role.alwaysChecked ? chosen || settings.driftInterval || FALLBACK_INTERVAL : chosen;
}

function latest(...times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.max(...known) : undefined;
}

/**
 * An interval after the last time, plus up to a tenth. With no last time, somewhere within one interval.
 * The object's name fixes both, so a fleet is spread out and a restart moves nothing.
 */
function after({ ref, record, now }: Snapshot, last: number | undefined, interval: number): number {
  const place = Number.parseInt(sha256(ref.suffix).slice(0, 8), 16) / 2 ** 32;
  return Math.round(last === undefined ? (record.since ?? now) + interval * place : last + interval * (1 + place / 10));
}

/** Every refresh and drift check that is planned or asked for, with its time. */
export function schedule(snapshot: Snapshot): Due[] {
  const { role, record, now } = snapshot;
  const { refresh, drift } = record.succeededAt;
  const apply = latest(record.succeededAt.apply, record.succeededAt.driven);
  const reading = readOutputs(snapshot);
  const sampled = latest(apply, refresh, drift);
  const due: Due[] = [];

  const request = requestedRun(snapshot);
  if (request === "drift" || request === "refresh") due.push({ op: request, reason: "Requested", at: now });
  const interval = driftInterval(snapshot);
  if (interval > 0)
    due.push({
      op: "drift",
      reason: "DriftCheckDue",
      at: after(snapshot, latest(record.succeededAt.apply, drift), interval),
    });

  const pending = reading !== undefined && isPending(reading);
  if (role.member && apply && apply === sampled && (pending || reading?.health?.reason === "HealthUnknown")) {
    due.push({ op: "refresh", reason: "AfterApply", at: apply });
  } else if (pending) {
    const delay = Math.min(PENDING.cap, PENDING.first * 2 ** (record.samples?.pending ?? 0));
    due.push({ op: "refresh", reason: "HealthPending", at: after(snapshot, sampled, delay) });
  }
  const own = role.refresh?.(snapshot, reading);
  if (own) due.push({ op: "refresh", reason: own.reason, at: after(snapshot, sampled, own.seconds * 1000) });
  return due;
}

/** Checks run with the recorded inputs, whatever the current ones are waiting for. */
export function checkDue(snapshot: Snapshot): Start | Wait {
  const { now, record, desired, rotated } = snapshot;
  const inputs = rotated ?? record.inputs;
  const state = ownState(snapshot);
  // A pushed state has had no apply. This is how to see what the first one would do.
  if (state?.resources && !state.inputsHash && desired?.rendered && requestedRun(snapshot) === "drift")
    return launch(snapshot, { op: "drift", reason: "Requested", inputs: desired.rendered });
  const planned = inputs && state?.inputsHash ? schedule(snapshot) : [];
  // A request goes first, and then a drift check, which is a refresh too. One that backs off leaves the way to the next.
  const tries = planned.flatMap(({ op, reason, at }) =>
    inputs && at <= now ? launch(snapshot, { op, reason, inputs }) : [],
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
