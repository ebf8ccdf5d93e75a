import type { KubeObject } from "../../kube/resource.ts";
import type { NamedObject } from "../refs.ts";
import { type DesiredFields, editOf } from "./edit.ts";
import { type Mutation, nothingToDo } from "./mutation.ts";
import type { Precondition } from "./writer.ts";

interface PatchOptions
  extends Pick<Mutation, "reason" | "summary" | "goals">,
    Partial<Pick<Mutation, "details" | "warnings">> {
  /** Why there is nothing to do, if the fields are as wanted. */
  already: string;
}

/** The mutation of a command that is one merge patch. */
export function patchMutation<T extends KubeObject>(
  subject: NamedObject<T>,
  wanted: DesiredFields,
  { already, details = [], warnings = [], ...wording }: PatchOptions,
  precondition?: Precondition<T>,
): Mutation {
  const edit = editOf(subject, wanted);
  if (edit.changes.length === 0) return nothingToDo(wording.reason, already, { goals: wording.goals });
  return {
    ...wording,
    details,
    changes: edit.changes,
    warnings: [...warnings, ...edit.warnings],
    apply: async (writer) => void (await writer.patch(subject, () => edit.patch, precondition)),
  };
}
