import { ANNOTATION, CTL_FIELD_MANAGER, FIELD_MANAGER } from "../../api/keys.ts";
import { parseOrUndefined } from "../../encoding/json.ts";
import { annotationPath, type FieldPath, fieldOwners, valueAt } from "../../kube/managed-fields.ts";
import type { KubeObject } from "../../kube/resource.ts";
import type { NamedObject } from "../refs.ts";
import { type FieldChange, type Mutation, nothingToDo } from "./mutation.ts";
import type { Precondition } from "./writer.ts";

/** Null removes the field. */
type Fields = Record<string, string | boolean | null>;

interface DesiredFields {
  annotations?: Fields;
  spec?: Fields;
}

/** The fields that differ from what is wanted, as changes to show and as a merge patch. */
interface Edit {
  changes: FieldChange[];
  warnings: string[];
  patch: { metadata?: object; spec?: object };
}

/** The merge patch that removes these keys. */
export const removalPatch = (keys: string[]): Record<string, null> =>
  Object.fromEntries(keys.map((key) => [key, null]));

/** Those other than CAPTF who set the field by server-side apply. Empty if nobody does. */
export function appliersOf({ object }: NamedObject, path: FieldPath): string {
  return fieldOwners(object.metadata, path)
    .filter(
      ({ operation, manager }) => operation === "Apply" && manager !== FIELD_MANAGER && manager !== CTL_FIELD_MANAGER,
    )
    .map(({ manager }) => manager)
    .join(" and ");
}

/** What an applier, such as a GitOps tool, will do to a field that it sets. */
function revertWarning(subject: NamedObject, path: FieldPath, field: string): string | undefined {
  const { object, name } = subject;
  const appliers = appliersOf(subject, path);
  if (appliers)
    return `${appliers} applies ${field} of ${name}. Its next apply will undo this if it is forced, as those of Flux and Argo CD are, and fail on a conflict otherwise. Make the change at its source too.`;
  if (valueAt(parseOrUndefined(object.metadata.annotations?.[ANNOTATION.lastApplied]), path) === undefined)
    return undefined;
  return `${field} of ${name} comes from kubectl apply or Argo CD, whose next apply will undo this. Make the change at its source too.`;
}

export function editOf(subject: NamedObject, { annotations = {}, spec = {} }: DesiredFields): Edit {
  const differing = (fields: Fields, pathOf: (key: string) => FieldPath) =>
    Object.entries(fields)
      .map(([key, after]) => ({ key, after, path: pathOf(key), before: valueAt(subject.object, pathOf(key)) ?? null }))
      .filter(({ before, after }) => before !== after);
  const marks = differing(annotations, annotationPath);
  const settings = differing(spec, (key) => ["spec", key]);
  const all = [...settings, ...marks].map((entry) => ({
    ...entry,
    field: entry.path[0] === "spec" ? `spec.${entry.key}` : entry.key,
  }));
  const object = subject.name;
  const text = (value: unknown): string | undefined => (value === null ? undefined : String(value));
  const part = (entries: typeof marks): object | undefined =>
    entries.length > 0 ? Object.fromEntries(entries.map(({ key, after }) => [key, after])) : undefined;
  return {
    changes: all.map(({ field, before, after }) => ({ object, field, before: text(before), after: text(after) })),
    warnings: all.flatMap(({ path, field }) => revertWarning(subject, path, field) ?? []),
    patch: { metadata: { annotations: part(marks) }, spec: part(settings) },
  };
}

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
  { already, warnings = [], ...wording }: PatchOptions,
  precondition?: Precondition<T>,
): Mutation {
  const edit = editOf(subject, wanted);
  if (edit.changes.length === 0) return nothingToDo(wording.reason, already, { goals: wording.goals });
  return {
    ...wording,
    changes: edit.changes,
    warnings: [...warnings, ...edit.warnings],
    apply: async (writer) => void (await writer.patch(subject, () => edit.patch, precondition)),
  };
}
