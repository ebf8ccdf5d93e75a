import { LABEL } from "../../api/keys.ts";
import { identities, terraformPolicies } from "../../api/kinds.ts";
import { exportAddons } from "../../export/addons.ts";
import { fileError, InvalidExport, writeEncrypted } from "../../export/encryption.ts";
import { exportLines } from "../../export/format.ts";
import { type ExportItem, identitiesOf, TEMPLATE_RESOURCES, toExportItem } from "../../export/items.ts";
import { encrypterFor } from "../../export/keys.ts";
import { exportWorkspace } from "../../export/workspace.ts";
import { ADAPTERS, ownerOf } from "../../kinds/index.ts";
import { namespaces, secrets } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { ignoringUnserved } from "../../kube/discovery.ts";
import { counted, hanging, size, warningLines } from "../../term/layout.ts";
import { UsageError } from "../../term/usage-error.ts";
import { coversNamespace } from "../../workspace/policy/select.ts";
import type { WorkspaceRef } from "../../workspace/resources/names.ts";
import type { Ctl } from "../context.ts";
import { unlessForbidden } from "../errors.ts";
import { draw, show } from "../print.ts";
import { findCluster, objectsOfCluster, targetOf } from "../refs.ts";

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
    const listed = await kube
      .list(adapter.resource, { metadataOnly: true })
      .catch(ignoringUnserved(kube, adapter.resource));
    for (const object of listed?.items ?? []) {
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

/** Those that cover any of the namespaces, so that what is imported is guarded as it was. */
async function policiesOf(kube: Kube, names: Set<string>, { warnings }: ExportSummary): Promise<ExportItem[]> {
  const listed = await kube
    .list(terraformPolicies, {})
    .catch(ignoringUnserved(kube, terraformPolicies))
    .catch(unlessForbidden(warnings, "The export lacks the TerraformPolicies"));
  if (!listed?.items.length) return [];
  const homes = await Promise.all(
    [...names].map(async (name) => ({ name, found: await kube.get(namespaces, { name }) })),
  );
  return listed.items
    .filter((policy) => homes.some(({ name, found }) => coversNamespace(policy, name, found?.metadata)))
    .map((policy) => toExportItem(terraformPolicies, policy));
}

async function* gather(
  ctl: Ctl,
  owners: WorkspaceRef[],
  addonItems: ExportItem[],
  summary: ExportSummary,
  signal: AbortSignal,
): AsyncGenerator<ExportItem> {
  const { kube } = ctl;
  const used = { namespaces: new Set<string>(), identities: new Set<string>() };
  function* noting(items: ExportItem[]): Generator<ExportItem> {
    for (const item of items) {
      summary[item.kind === secrets.kind ? "secrets" : "objects"]++;
      if (item.metadata.namespace) used.namespaces.add(item.metadata.namespace);
      for (const name of identitiesOf(item)) used.identities.add(name);
      yield item;
    }
  }
  for (const owner of owners) {
    const { items, warnings } = await exportWorkspace(kube, owner, signal);
    summary.warnings.push(...warnings);
    yield* noting(items);
  }
  yield* noting(addonItems);
  // Only Cluster API's objects tell which templates a cluster uses, so all of its namespace go along.
  for (const resource of TEMPLATE_RESOURCES) {
    const namespace = ctl.allNamespaces ? undefined : ctl.namespace;
    const { items = [] } = (await kube.list(resource, { namespace }).catch(ignoringUnserved(kube, resource))) ?? {};
    yield* noting(items.map((template) => toExportItem(resource, template)));
  }
  yield* noting(await policiesOf(kube, used.namespaces, summary));
  for (const [resource, names] of [
    [namespaces, used.namespaces],
    [identities, used.identities],
  ] as const)
    for (const name of names) {
      signal.throwIfAborted();
      const found = await kube.get(resource, { name });
      if (found) yield* noting([toExportItem(resource, found)]);
      else summary.warnings.push(`The ${resource.kind} ${name} does not exist, so the export lacks it.`);
    }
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
  const owners = await ownersIn(ctl, name);
  const summary: ExportSummary = { objects: 0, secrets: 0, warnings: [] };
  const addonItems =
    (await exportAddons(ctl.kube, name ? { namespace: ctl.namespace, cluster: name } : {}).catch(
      unlessForbidden(summary.warnings, "The export lacks the add-ons"),
    )) ?? [];
  // A schedule that runs on in a rebuilt management cluster must not replace the export that is needed there.
  if (owners.length + addonItems.length === 0)
    throw new Error(`there is nothing of CAPTF's to export, so ${file} was not written; check the context`);
  const lines = exportLines(gather(ctl, owners, addonItems, summary, signal), ctl.now());
  const bytes = await writeEncrypted(file, encrypter, lines).catch((error) => {
    if (signal.aborted) throw new Error(`interrupted; ${file} was not written`);
    throw error instanceof InvalidExport ? new Error(`${file} ${error.message}`) : fileError(`write ${file}`, error);
  });
  draw(ctl, ctl.terminal.err, summary.warnings, (all, style) => warningLines(style, all));
  return show(ctl, { file, bytes, ...summary }, (done, style) => {
    const what = `${counted(done.objects, "object")} and ${counted(done.secrets, "Secret")}`;
    return hanging(style, "", `Exported ${what} to ${done.file} (${size(done.bytes)}).`);
  });
}
