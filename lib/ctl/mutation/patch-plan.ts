import type { KubeObject } from "../../kube/resource.ts";
import type { Subject } from "../refs.ts";
import { editOf, type Wanted } from "./edit.ts";
import type { Reliance } from "./journal.ts";
import { nothingToDo, type Plan } from "./plan.ts";

interface Wording extends Pick<Plan, "reason" | "summary" | "goals">, Partial<Pick<Plan, "details" | "warnings">> {
  /** Why there is nothing to do, if the fields are as wanted. */
  already: string;
}

/** The plan of a command that is one merge patch. */
export function patchPlan<T extends KubeObject>(
  subject: Subject<T>,
  wanted: Wanted,
  { already, details = [], warnings = [], ...wording }: Wording,
  reliance?: Reliance<T>,
): Plan {
  const edit = editOf(subject, wanted);
  if (edit.changes.length === 0) return nothingToDo(wording.reason, already, { goals: wording.goals });
  return {
    ...wording,
    details,
    changes: edit.changes,
    warnings: [...warnings, ...edit.warnings],
    apply: async (journal) => void (await journal.patch(subject, () => edit.patch, reliance)),
  };
}
