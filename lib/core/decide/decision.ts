import type { Operation } from "../../api/contract.ts";
import type { DecisionReason } from "../../catalog/decisions.ts";
import type { Rendered } from "../inputs.ts";
import type { Outcome } from "../outcome.ts";
import type { Run, StoredInputs } from "../record.ts";
import type { Snapshot } from "../snapshot.ts";

export interface Wait {
  do: "wait";
  reason: DecisionReason;
  /** What is waited for, and what ends the wait. */
  message: string;
  /** The operation that would start otherwise. */
  wanted?: Operation;
  /** When to look again, if no watch will say so. */
  until?: number;
}

export interface Start {
  do: "start";
  reason: DecisionReason;
  op: Operation;
  inputs: Rendered | StoredInputs;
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
  | { do: "settle"; reason: "JobEnded"; run: Run; outcome: Outcome }
  | { do: "withdraw"; reason: "JobStuck"; run: Run; why: string }
  | { do: "adopt"; reason: "AdoptingState" };

/** Decides, or leaves the matter to the next check. */
export type Check = (snapshot: Snapshot) => Decision | undefined;

export function wait(reason: DecisionReason, message: string, more: Pick<Wait, "wanted" | "until"> = {}): Wait {
  return { do: "wait", reason, message, ...more };
}

/** How often to look at something that no watch covers. */
export const RECHECK = 10_000;
