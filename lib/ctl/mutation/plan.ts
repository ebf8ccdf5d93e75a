import type { AuditReason } from "../../catalog/events.ts";
import type { KubeObject } from "../../kube/resource.ts";
import type { Goal } from "./goal.ts";
import type { Journal } from "./journal.ts";

/** A field that the write creates has no `before`, and one that it removes no `after`. */
export interface Change {
  object: string;
  field: string;
  before?: string;
  after?: string;
}

/** What a person is asked to consent to. */
export interface Proposal {
  summary: string;
  /** Lines to read before the summary, such as the plan that is approved. */
  details: string[];
  changes: Change[];
  warnings: string[];
}

export interface Plan extends Proposal {
  reason: AuditReason;
  /** Whatever it writes goes into the journal, also when it then fails. */
  apply(journal: Journal): Promise<void>;
  /** What `--wait` waits for. */
  goals: Goal<KubeObject>[];
}

export function nothingToDo(
  reason: AuditReason,
  why: string,
  rest: Partial<Pick<Plan, "warnings" | "goals">> = {},
): Plan {
  return {
    reason,
    summary: `Nothing to do: ${why}.`,
    details: [],
    changes: [],
    warnings: [],
    goals: [],
    apply: async () => {},
    ...rest,
  };
}

/** Several plans as one, in which a failure stops those that follow. */
export function inTurn(first: Plan, ...others: Plan[]): Plan {
  const plans = [first, ...others];
  const needed = plans.filter(({ changes }) => changes.length > 0);
  return {
    reason: first.reason,
    summary: needed.map(({ summary }) => summary).join(" ") || first.summary,
    details: plans.flatMap(({ details }) => details),
    changes: plans.flatMap(({ changes }) => changes),
    warnings: plans.flatMap(({ warnings }) => warnings),
    goals: plans.flatMap(({ goals }) => goals),
    async apply(journal) {
      for (const plan of plans) await plan.apply(journal);
    },
  };
}
