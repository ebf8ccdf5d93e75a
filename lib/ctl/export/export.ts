import { groupKind, groupOf } from "../../addons/model/objects.ts";
import { ADDON_GROUP } from "../../api/addons.ts";
import { LABEL } from "../../api/keys.ts";
import { identities } from "../../api/kinds.ts";
import { InvalidExport, writeEncrypted } from "../../export/encryption.ts";
import { exportLines, isExportable } from "../../export/format.ts";
import { itemId, objectId } from "../../export/graph.ts";
import { itemName } from "../../export/item-set.ts";
import { type ExportItem, identitiesOf } from "../../export/items.ts";
import { encrypterFor } from "../../export/keys.ts";
import type { OnUnreadable } from "../../export/kinds.ts";
import { crdResource, discoverCarriedKinds } from "../../export/kinds.ts";
import { Survey } from "../../export/survey.ts";
import { exportWorkspace } from "../../export/workspace.ts";
import { ADAPTERS, ownerOf } from "../../kinds/index.ts";
import { namespaces, secrets } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import type { ObjectKey, Resource } from "../../kube/resource.ts";
import { counted, hanging, size } from "../../term/layout.ts";
import { UsageError } from "../../term/usage-error.ts";
import type { WorkspaceRef } from "../../workspace/resources/names.ts";
import type { Ctl } from "../context.ts";
import { fileError, unlessForbidden } from "../errors.ts";
import { printWarnings, show } from "../print.ts";
import { findCluster, listServed, objectsOfCluster, targetOf } from "../refs.ts";

interface ExportSummary {
  objects: number;
  secrets: number;
  warnings: string[];
}

/** Every object, and every deleted one that has left Secrets. */
async function everyOwner(kube: Kube): Promise<WorkspaceRef[]> {
  const owners = new Map<string, WorkspaceRef>();
  const labelSelector = `${LABEL.move},${LABEL.managed}=true`;
  for (const { metadata } of (await kube.list(secrets, { labelSelector, metadataOnly: true })).items) {
    const ref = ownerOf(metadata);
    if (ref) owners.set(ref.suffix, { ...ref, cluster: metadata.labels?.[LABEL.clusterName] });
  }
  for (const adapter of ADAPTERS) {
    for (const object of await listServed(kube, adapter.resource, { metadataOnly: true })) {
      const { ref } = targetOf(adapter, object);
      owners.set(ref.suffix, ref);
    }
  }
  return [...owners.values()];
}

async function ownersIn(ctl: Ctl, cluster: string | undefined): Promise<WorkspaceRef[]> {
  if (cluster === undefined) return everyOwner(ctl.kube);
  return (await objectsOfCluster(ctl, ctl.namespace, cluster)).map(({ ref }) => ref);
}

/** What is read at a time, so that a fleet's objects are never all in memory. */
const BATCH = 200;

async function* gather(
  { kube }: Ctl,
  survey: Survey,
  cluster: ObjectKey | undefined,
  owners: WorkspaceRef[],
  summary: ExportSummary,
  signal: AbortSignal,
): AsyncGenerator<ExportItem> {
  const used = { namespaces: new Set<string>(), identities: new Set<string>() };
  const written = new Set<string>();
  function* noting(items: ExportItem[], refused: ExportItem[]): Generator<ExportItem> {
    for (const item of refused)
      summary.warnings.push(
        `The export lacks ${itemName(item)}, which poses as a state or is otherwise not importable.`,
      );
    for (const item of items) {
      summary[item.kind === secrets.kind ? "secrets" : "objects"]++;
      written.add(itemId(item));
      if (item.metadata.namespace) used.namespaces.add(item.metadata.namespace);
      for (const name of identitiesOf(item)) used.identities.add(name);
      yield item;
    }
  }
  for (const owner of owners) {
    const { items, warnings } = await exportWorkspace(kube, owner, signal);
    summary.warnings.push(...warnings);
    const { fit = [], refused = [] } = Object.groupBy(items, (item) => (isExportable(item) ? "fit" : "refused"));
    yield* noting(fit, refused);
  }
  const named = [
    ...[...used.namespaces].map((name): [Resource<unknown>, string] => [namespaces, name]),
    ...[...used.identities].map((name): [Resource<unknown>, string] => [identities, name]),
  ];
  const members = await survey.members(cluster, named);
  const rest = members.filter(({ id }) => !written.has(id));
  for (let start = 0; start < rest.length; start += BATCH) {
    signal.throwIfAborted();
    const { items, refused } = await survey.read(members, rest.slice(start, start + BATCH));
    yield* noting(items, refused);
  }
  for (const [resource, name] of named)
    if (!written.has(objectId(groupKind(resource), { name })))
      summary.warnings.push(`The export lacks the ${resource.kind} ${name}, which was not found.`);
}

export async function runExport(
  ctl: Ctl,
  cluster: string | undefined,
  { file, recipient }: { file: string; recipient: string[] },
  signal: AbortSignal,
): Promise<undefined> {
  if (cluster === undefined && !ctl.allNamespaces) throw new UsageError("name a Cluster, or pass -A to export all");
  const encrypter = encrypterFor(recipient);
  const name = cluster && (await findCluster(ctl, cluster)).object.metadata.name;
  const key = name ? { namespace: ctl.namespace, name } : undefined;
  const summary: ExportSummary = { objects: 0, secrets: 0, warnings: [] };
  const unreadable: OnUnreadable = ({ kind }) =>
    unlessForbidden(
      summary.warnings,
      kind === crdResource.kind
        ? "The export lacks any kinds outside Cluster API's groups"
        : `The export may lack a ${kind}`,
    );
  const kinds = await discoverCarriedKinds(ctl.kube, unreadable);
  // The survey is taken before the owners are listed, so that every object in it is exported with its state.
  const survey = await Survey.take(ctl.kube, { kinds, namespace: key?.namespace, unreadable });
  const owners = await ownersIn(ctl, name);
  const { objects } = key ? survey.graph.ofCluster(key) : survey.graph.ofAll();
  // A scheduled export of a rebuilt, empty management cluster must not overwrite the file that is needed to restore it.
  if (owners.length === 0 && !objects.values().some(({ kind }) => groupOf(kind.resource.apiVersion) === ADDON_GROUP))
    throw new Error(`there is nothing of CAPTF's to export, so ${file} was not written; check the context`);
  const lines = exportLines(gather(ctl, survey, key, owners, summary, signal), ctl.now());
  const bytes = await writeEncrypted(file, encrypter, lines).catch((error) => {
    if (signal.aborted) throw new Error(`interrupted; ${file} was not written`);
    throw error instanceof InvalidExport ? new Error(`${file} ${error.message}`) : fileError(`write ${file}`, error);
  });
  summary.warnings = [...new Set(summary.warnings)];
  printWarnings(ctl, summary.warnings);
  return show(ctl, { file, bytes, ...summary }, (done, style) => {
    const what = `${counted(done.objects, "object")} and ${counted(done.secrets, "Secret")}`;
    return hanging(style, "", `Exported ${what} to ${done.file} (${size(done.bytes)}).`);
  });
}
