import { z } from "zod";
import { RESERVED_PREFIX } from "../../api/contract.ts";
import { LABEL } from "../../api/keys.ts";
import { isObject, parseOrUndefined, sha256 } from "../../encoding/json.ts";
import { printable, truncate } from "../../encoding/text.ts";
import type { Secret } from "../../kube/builtin.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { digestOf } from "../inputs/image.ts";
import type { ModuleInterface } from "../inputs/render.ts";
import { MAIN_FILE, renderRoot, TEMPLATE_TAG, VALUES_FILE, valuesIn } from "../inputs/render.ts";
import type { Variables } from "../inputs/variables.ts";
import type { WorkspaceRef } from "../resources/names.ts";
import { cutName, kindCode, labelValue, MAX_NAME } from "../resources/names.ts";
import type { ObservedState } from "../snapshot.ts";
import { conditionOf } from "../status/conditions.ts";
import type { Workspace } from "../workspace.ts";
import type { WorkspaceRecord } from "./format.ts";
import { EMPTY_RECORD } from "./format.ts";
import type { RecordUpdate } from "./update.ts";
import { storeInputs } from "./update.ts";

/** What the Go provider keeps an object's inputs in. Its older layout has only the attempt. */
export interface GoInputs {
  /** Written when an apply starts. */
  attempt?: Secret;
  /** Written when one has succeeded. */
  applied?: Secret;
}

export const GO_INPUTS = ["attempt", "applied"] as const;

/** The names that the Go provider may have used. It ends a long one in a hash of the object's name, not of the whole name. */
export function goInputsNames({ suffix, name }: WorkspaceRef, which: keyof GoInputs): string[] {
  const whole = `captf-${which === "attempt" ? "inputs" : "applied"}-${kindCode(suffix)}-${name}`;
  if (whole.length <= MAX_NAME) return [whole];
  // Whether it drops a dash that the cut leaves at the end is not known.
  const heads = new Set([cutName(whole, MAX_NAME - 17), whole.slice(0, MAX_NAME - 17)]);
  return [...heads].filter((head) => !head.endsWith(".")).map((head) => `${head}-${sha256(name).slice(0, 16)}`);
}

/** The name of the copy of such a Secret, which is kept for a return to the Go provider. */
export const goCopyName = ({ suffix }: WorkspaceRef, which: keyof GoInputs): string => `captf-go-${which}-${suffix}`;

/** Both providers label what they make with its owner, and only this one adds the suffix. */
export function goSelector({ kind, name }: WorkspaceRef): string {
  return `${LABEL.ownerKind}=${kind},${LABEL.ownerName}=${labelValue(name)},!${LABEL.suffix}`;
}

export function isGoResourceOf({ kind, name }: WorkspaceRef, { labels = {} }: ObjectMeta): boolean {
  const named = labels[LABEL.ownerKind] === kind && labels[LABEL.ownerName] === labelValue(name);
  return named && labels[LABEL.managed] === "true" && !labels[LABEL.suffix];
}

/** The owner references without that to the object, by which a state would be collected with it. Undefined if there is none. */
export function withoutGoOwner(
  { kind, name }: WorkspaceRef,
  { ownerReferences = [] }: ObjectMeta,
): ObjectMeta["ownerReferences"] {
  const others = ownerReferences.filter((owner) => owner.kind !== kind || owner.name !== name);
  return others.length < ownerReferences.length ? others : undefined;
}

export function goAnnotation(secret: Secret | undefined, name: string): string | undefined {
  return secret?.metadata.annotations?.[`captf.io/${name}`];
}

const isMarked = (secret: Secret | undefined, name: string): boolean =>
  (goAnnotation(secret, name) ?? "false") !== "false";

const goRoot = z.object({ variable: z.record(z.string(), z.object({ sensitive: z.boolean().optional() })).optional() });

/** Undefined if the Secret is damaged. Its root has a backend, so only the variables are taken. */
function variablesIn(secret: Secret | undefined): Variables | undefined {
  const [main, text] = [MAIN_FILE, VALUES_FILE].map((key) =>
    Buffer.from(secret?.data?.[key] ?? "", "base64").toString(),
  );
  const values = parseOrUndefined(text);
  if (!isObject(values) || !isObject(values.captf_tags)) return undefined;
  const declared = goRoot.safeParse(parseOrUndefined(main)).data?.variable;
  // Without the root it is not known which of the module's own variables came from a Secret.
  const isSensitive = (name: string): boolean =>
    name === "bootstrap_data" || (declared ? declared[name]?.sensitive === true : !name.startsWith(RESERVED_PREFIX));
  return new Map(Object.entries(values).map(([name, value]) => [name, { value, sensitive: isSensitive(name) }]));
}

/** What has been read of an object that the Go provider ran. */
export interface GoObject extends GoInputs {
  workspace: Pick<Workspace, "object" | "mutable" | "effective" | "recordedOwners">;
  state: ObservedState;
  /** The Jobs that are known to have succeeded. */
  completed: string[];
  /** The pod that ended while it held the state's lock. */
  diedLocked?: string;
}

/** The Secrets, starting with the one whose inputs the infrastructure was last given. */
function byRelevance({ attempt, applied, state, completed }: GoObject): Secret[] {
  const ran =
    ["may-have-applied", "unconfirmed-apply"].some((mark) => isMarked(attempt, mark)) ||
    completed.includes(goAnnotation(attempt, "job") ?? "") ||
    (state.is === "read" &&
      state.inputsHash !== undefined &&
      goAnnotation(attempt, "inputs-hash") === state.inputsHash);
  return (ran ? [attempt, applied] : [applied, attempt]).filter((secret) => secret !== undefined);
}

/** The digest is that of the last success, which says nothing of an image that was only tried. */
function digestFor(image: string, { attempt, applied, workspace: { object, mutable } }: GoObject): string | undefined {
  const failed =
    isMarked(attempt, "interrupted-apply") || conditionOf(object.status, "ApplyJobSucceeded")?.status === "False";
  const pinned = applied ?? (mutable && failed ? undefined : attempt);
  return goAnnotation(pinned, "image") === image ? digestOf(image, goAnnotation(pinned, "image-digest")) : undefined;
}

/** The Job of an apply that may have made what no state lists. */
function unconfirmedJob({ attempt, state, diedLocked }: GoObject, succeeded: boolean): string | undefined {
  const mark = ["unconfirmed-apply", "interrupted-apply"].find((name) => isMarked(attempt, name));
  if (!mark && !diedLocked && (succeeded || state.is !== "missing")) return undefined;
  const named = [mark && goAnnotation(attempt, mark), diedLocked, goAnnotation(attempt, "job")];
  return truncate(printable(named.find((job) => job && job !== "true") ?? "of the Go provider"), MAX_NAME);
}

/** The first record of such an object. It is `restored`, so no apply changes a resource without an approval. */
export function recordFromGo(
  module: ModuleInterface,
  found: GoObject,
  memoryOf: (values: Record<string, unknown>[]) => WorkspaceRecord["memory"] | undefined,
): RecordUpdate {
  const { workspace, state, attempt, applied } = found;
  const roots = byRelevance(found).flatMap((secret) => {
    const variables = variablesIn(secret);
    return variables
      ? renderRoot(module, variables, goAnnotation(secret, "image") ?? workspace.object.spec.source.image)
      : [];
  });
  const [root] = roots;
  const values = roots.map(({ files }) => valuesIn(files));
  const tags = values[0]?.captf_tags as Record<string, unknown> | undefined;
  const succeeded = applied !== undefined || isMarked(attempt, "applied");
  const job = unconfirmedJob(found, succeeded);
  const blobs: RecordUpdate["blobs"] = {};
  return {
    blobs,
    record: {
      ...EMPTY_RECORD,
      lineage: state.is === "read" ? state.lineage : undefined,
      // With this set, a missing state counts as lost. For a readable state, its outputs decide.
      provisioned: succeeded && state.is !== "read",
      family: workspace.recordedOwners,
      identity: workspace.effective.identity ?? goAnnotation(attempt ?? applied, "identity"),
      inputs: root && { ...storeInputs(blobs, root), digest: digestFor(root.image, found) },
      memory: memoryOf(values) ?? {},
      restored: true,
      fromGo: { emptyTemplateTag: tags?.[TEMPLATE_TAG] === "" || undefined },
      ...(job && { unsaved: true, outcomeUnknown: { job, unrecorded: [] } }),
    },
  };
}
