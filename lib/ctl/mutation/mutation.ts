import type { AuditReason } from "../../catalog/events.ts";
import type { KubeObject } from "../../kube/resource.ts";
import type { Goal } from "./goal.ts";
import type { GuardedWriter } from "./writer.ts";

/** A field that the write creates has no `before`, and one that it removes no `after`. */
export interface FieldChange {
  object: string;
  field: string;
  before?: string;
  after?: string;
}

/** What the user is asked to confirm. */
export interface MutationPreview {
  summary: string;
  /** Lines to read before the summary, such as the plan that is approved. */
  details: string[];
  changes: FieldChange[];
  warnings: string[];
}

/** Falsy values are dropped, so that a warning can be written as `condition && text`. */
type MaybeWarning = string | false | 0 | undefined;

export interface Mutation extends Pick<MutationPreview, "summary" | "changes"> {
  reason: AuditReason;
  details?: MutationPreview["details"];
  warnings: MaybeWarning[];
  /** Every write is noted in the writer, even if a later one fails. */
  apply(writer: GuardedWriter): Promise<void>;
  /** What `--wait` waits for. */
  goals: Goal<KubeObject>[];
}

export function nothingToDo(reason: AuditReason, why: string, rest: Partial<Mutation> = {}): Mutation {
  const summary = `Nothing to do: ${why}.`;
  return { reason, summary, changes: [], warnings: [], goals: [], apply: async () => {}, ...rest };
}

/** Several mutations as one, in which a failure stops those that follow. */
export function combineMutations(first: Mutation, ...others: Mutation[]): Mutation {
  const mutations = [first, ...others];
  const needed = mutations.filter(({ changes }) => changes.length > 0);
  return {
    reason: first.reason,
    summary: needed.map(({ summary }) => summary).join(" ") || first.summary,
    details: mutations.flatMap(({ details = [] }) => details),
    changes: mutations.flatMap(({ changes }) => changes),
    warnings: mutations.flatMap(({ warnings }) => warnings),
    goals: mutations.flatMap(({ goals }) => goals),
    async apply(writer) {
      for (const mutation of mutations) await mutation.apply(writer);
    },
  };
}
