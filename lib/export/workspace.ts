import { isExclusive } from "../api/contract.ts";
import { ANNOTATION, LABEL } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import { adapterOf, ownerOf, shortName } from "../kinds/index.ts";
import { sleep } from "../kube/backoff.ts";
import { type Secret, secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { hasAnnotation } from "../kube/resource.ts";
import { backupSecretNames, listBackups } from "../state/backup.ts";
import { splitIntoParts } from "../state/codec.ts";
import { partSecret, statePartMeta } from "../state/parts.ts";
import { readState, type StoredState } from "../state/read.ts";
import { recordIn } from "../state/records.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import { inputsName, type WorkspaceRef } from "../workspace/resources/names.ts";
import { conditionOf, isObserved } from "../workspace/status/conditions.ts";
import { type ExportItem, purposeOf, toExportItem, withAnnotations, withPlainPin } from "./items.ts";

const ATTEMPTS = 20;
/** How often a state must read as broken, with no write between, to count as broken. */
const CONFIRMATIONS = 3;
const PAUSE = 250;

interface ConsistentRead {
  /** The record, what has overflowed from it, and the backups. */
  kept: Secret[];
  state: StoredState;
  object?: TerraformObject;
}

/**
 * A list is consistent in itself. A state that decompresses comes from one write, by gzip's checksum. Every run starts
 * and ends with a write of the record, so if that has not changed meanwhile, the three belong together.
 */
async function readConsistently(kube: Kube, owner: WorkspaceRef, signal: AbortSignal): Promise<ConsistentRead> {
  const { namespace, suffix, kind, name } = owner;
  const labelSelector = `${LABEL.move},${LABEL.suffix}=${suffix},!tfstate`;
  const brokenAt: string[] = [];
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    signal.throwIfAborted();
    const { items: kept } = await kube.list(secrets, { namespace, labelSelector });
    const state = await readState(kube, owner);
    const object = await kube.get(adapterOf(kind).resource, owner);
    const listed = kept.find(({ metadata }) => metadata.name === inputsName(owner));
    const record = await kube.get(secrets, { namespace, name: inputsName(owner) });
    const carried = record?.metadata.labels?.[LABEL.move] === undefined ? undefined : record;
    if (listed?.metadata.resourceVersion !== carried?.metadata.resourceVersion) continue;
    if (!("why" in state.content)) return { kept, state, object };
    const versions = [...state.parts, ...state.strays].map(({ metadata }) => metadata.resourceVersion).join();
    brokenAt.push(versions);
    if (brokenAt.filter((seen) => seen === versions).length === CONFIRMATIONS) return { kept, state, object };
    await sleep(PAUSE, signal);
  }
  throw new Error(`the state of ${shortName(kind, name)} in ${namespace} keeps changing; export again later`);
}

/** Labelled again, since a workstation writes parts without CAPTF's labels. A broken state goes as it is. */
function stateSecrets(owner: WorkspaceRef, { content, parts, strays }: StoredState): Secret[] {
  const found = [...parts, ...strays];
  const marked =
    content.is === "read"
      ? splitIntoParts(content.packed).map((part, index) =>
          partSecret(statePartMeta(owner, index, content.inputsHash), part),
        )
      : found.map(({ metadata: { name, annotations }, data }) => ({
          metadata: { ...statePartMeta(owner, 0, annotations?.[ANNOTATION.inputsHash]), name },
          data,
        }));
  const retainer = found[0]?.metadata.labels?.[LABEL.retainedFrom];
  if (!retainer) return marked;
  return marked.map(({ metadata, data }) => ({
    metadata: { ...metadata, labels: { ...metadata.labels, [LABEL.retainedFrom]: retainer }, finalizers: undefined },
    data,
  }));
}

/** Whether a copy of the object could start an apply, or the original may have gone on to one. */
export function mayStartApply(object: TerraformObject, record: WorkspaceRecord | undefined): boolean {
  if (hasAnnotation(object, ANNOTATION.managedBy)) return false;
  return (
    object.metadata.deletionTimestamp !== undefined ||
    !isObserved(object) ||
    conditionOf(object.status, "InputsApplied")?.status !== "True" ||
    (record?.run !== undefined && isExclusive(record.run.op)) ||
    (record?.drift !== undefined &&
      (object.spec.drift?.action ?? record.family.defaults?.drift?.action) === "Remediate")
  );
}

/** One cluster, machine or pool, with its state, backups and inputs. */
export async function exportWorkspace(
  kube: Kube,
  owner: WorkspaceRef,
  signal: AbortSignal,
): Promise<{ items: ExportItem[]; warnings: string[] }> {
  const { kept, state, object } = await readConsistently(kube, owner, signal);
  const own = kept.filter(({ metadata }) => ownerOf(metadata)?.suffix === owner.suffix);
  const metas = own.map(({ metadata }) => metadata);
  const whole = new Set(listBackups(owner, metas).flatMap((backup) => backupSecretNames(owner, backup)));
  const carried = own.filter(
    ({ metadata: { name } }) => whole.has(name) || ["record", "overflow"].includes(purposeOf(owner, name) ?? ""),
  );
  const items = [...carried, ...stateSecrets(owner, state)].map((secret) => toExportItem(secrets, secret));
  const record = recordIn(carried.find(({ metadata }) => metadata.name === inputsName(owner)));
  const name = `${shortName(owner.kind, owner.name)} in ${owner.namespace}`;
  const { content } = state;
  const fault = "why" in content ? content.why : content.is === "missing" && record?.lineage && "is gone";
  const warnings = fault ? [`The state of ${name} ${fault}. The export has what is left, and the backups.`] : [];
  if (!object) return { items, warnings };

  const hold = mayStartApply(object, record) && !hasAnnotation(object, ANNOTATION.hold);
  if (hold) warnings.push(`${name} has a change pending, so an import of this file will hold it.`);
  const copy = withAnnotations(withPlainPin(object), hold ? { [ANNOTATION.hold]: "true" } : {});
  return { items: [...items, toExportItem(adapterOf(owner.kind).resource, copy)], warnings };
}
