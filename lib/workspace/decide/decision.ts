import type { Operation } from "../../api/contract.ts";
import type { DecisionReason } from "../../catalog/decisions.ts";
import type { RenderedInputs } from "../inputs/render.ts";
import type { Run, StoredInputs } from "../record/format.ts";
import type { RunOutcome } from "../run/outcome.ts";
import type { Backup, Snapshot, StartProblem } from "../snapshot.ts";

export interface Wait {
  do: "wait";
  reason: DecisionReason;
  /** What is waited for, and what ends the wait. */
  message: string;
  /** The operation that would start otherwise. */
  wanted?: Operation;
  /** When to reconcile again, if no watch will say so. */
  until?: number;
  /** What the next check waits for, while this is the wait of an apply. */
  also?: Wait;
}

export interface Start {
  do: "start";
  reason: DecisionReason;
  op: Operation;
  inputs: RenderedInputs | StoredInputs;
  /** The annotation that approves this apply, and the plan that it names. */
  approval?: { key: string; hash: string };
  driven?: Run["driven"];
  rollout?: boolean;
  backup?: Backup;
  /** A refresh that gets a Job slot as an apply would. */
  urgent?: boolean;
  /** What an apply waits for, while a check goes ahead. */
  also?: Wait;
}

export interface Finalize {
  do: "finalize";
  reason: DecisionReason;
  /** What becomes of state, backups and inputs. `leave` is for those that another object retained. */
  stored: "remove" | "retain" | "leave";
}

export type Decision =
  | Wait
  | Start
  | Finalize
  | { do: "recordResult"; reason: "JobEnded"; run: Run; outcome: RunOutcome }
  | { do: "cancelStuckJob"; reason: "JobStuck"; run: Run; why: string; problem?: StartProblem }
  | { do: "takeState"; reason: "TakingState" }
  | { do: "adopt"; reason: "AdoptingState" };

/** Decides, or leaves the matter to the next rule. */
export type DecisionRule = (snapshot: Snapshot) => Decision | undefined;

export function wait(reason: DecisionReason, message: string, more: Pick<Wait, "wanted" | "until"> = {}): Wait {
  return { do: "wait", reason, message, ...more };
}

/** How often to read something that no watch covers. */
export const POLL_INTERVAL = 10_000;

/** Why one of the given operations has not started, if that is part of the decision. */
export function waitOf(decision: Wait | Start, ...ops: Operation[]): Wait | undefined {
  return [decision, decision.also].find(
    (part): part is Wait => part?.do === "wait" && ops.some((op) => op === part.wanted),
  );
}
