import { readFile } from "node:fs/promises";
import type { TerraformPolicy } from "../../api/kinds.ts";
import { identities, terraformPolicies } from "../../api/kinds.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { bundlesOf, type ExportBundle } from "../../export/bundle.ts";
import { fileError, InvalidExport, readEncrypted } from "../../export/encryption.ts";
import { type ExportContents, ExportReader } from "../../export/format.ts";
import { type ExportItem, identitiesOf, isAddonSecret, SHARED_RESOURCES } from "../../export/items.ts";
import { decrypterFrom } from "../../export/keys.ts";
import { namespaces, secrets } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { messageOf } from "../../kube/errors.ts";
import { span } from "../../term/layout.ts";
import { coversNamespace } from "../../workspace/policy/select.ts";
import type { Ctl } from "../context.ts";
import { withNextStep } from "../errors.ts";
import { type Mutation, nothingToDo } from "../mutation/mutation.ts";
import { ChangedSincePlan, type GuardedWriter } from "../mutation/writer.ts";
import type { NamedObject } from "../refs.ts";
import { bundleName, importChanges, importGoals, importWarnings } from "./describe.ts";
import { readDestination } from "./destination.ts";
import { ImportConflict, type ImportStep, importStepFor } from "./import-step.ts";
import { conflictAsChanged, ImportWriter } from "./import-writer.ts";

interface Source {
  file: string;
  identity: string;
  /** Leaves out the rest of the file. */
  namespace?: string;
}

async function load({ file, identity }: Source): Promise<ExportContents> {
  const keyFile = await readFile(identity).catch((error) => {
    throw fileError("read the key file", error);
  });
  const decrypter = decrypterFrom(keyFile);
  const reader = new ExportReader();
  try {
    await readEncrypted(file, decrypter, (line) => reader.take(line));
    return reader.finish();
  } catch (error) {
    throw error instanceof InvalidExport ? new Error(`${file} ${error.message}`) : fileError(`read ${file}`, error);
  }
}

/** An object cannot change its namespace, from which the names of its Secrets are derived. */
function inNamespace(items: ExportItem[], { file, namespace }: Source): ExportItem[] {
  if (!namespace) return items;
  const own = items.filter(
    ({ kind, metadata }) => (kind === namespaces.kind ? metadata.name : metadata.namespace) === namespace,
  );
  if (own.length === 0)
    throw new Error(`${file} holds nothing of the namespace ${namespace}, and an import renames none; leave out -n`);
  const used = new Set(own.flatMap(identitiesOf));
  const home = own.find(({ kind }) => kind === namespaces.kind)?.metadata;
  const isNeeded = (item: ExportItem): boolean =>
    item.kind === terraformPolicies.kind
      ? coversNamespace(item as TerraformPolicy, namespace, home)
      : item.kind === identities.kind && used.has(item.metadata.name);
  return [...own, ...items.filter(isNeeded)];
}

type SharedDifference = { missing: NamedObject[]; warnings: string[] };

/** Namespaces, identities, policies, templates and add-ons are created if they are missing, and never changed. */
async function compareShared(kube: Kube, items: ExportItem[]): Promise<SharedDifference> {
  const missing: NamedObject[] = [];
  const warnings: string[] = [];
  for (const resource of SHARED_RESOURCES)
    for (const object of items.filter(
      (item) => item.kind === resource.kind && (resource !== secrets || isAddonSecret(item)),
    )) {
      const { metadata, spec, data } = object;
      const name = `${resource.kind.toLowerCase()}/${metadata.name}${metadata.namespace ? ` in ${metadata.namespace}` : ""}`;
      const found = (await kube.get(resource, metadata)) as ExportItem | undefined;
      const labels = found?.metadata.labels;
      if (!found) missing.push({ resource, object, name });
      else if (
        resource === namespaces
          ? !jsonEqual({ ...labels, ...metadata.labels }, labels)
          : !jsonEqual([spec, data], [found.spec, found.data])
      )
        warnings.push(`${name} differs from the exported one, and stays as it is.`);
    }
  return { missing, warnings };
}

/** The steps that write anything. One conflict fails the whole import. */
async function stepsFor(kube: Kube, bundles: ExportBundle[], takenAt: string): Promise<ImportStep[]> {
  const steps: ImportStep[] = [];
  const conflicts: string[] = [];
  for (const bundle of bundles) {
    try {
      const step = importStepFor(bundle, await readDestination(kube, bundle.ref), takenAt);
      if (step.object || step.replace || step.secrets.length > 0) steps.push(step);
    } catch (error) {
      if (!(error instanceof ImportConflict)) throw error;
      conflicts.push(`${bundleName(bundle)} ${error.message}`);
    }
  }
  if (conflicts.length === 0) return steps;
  const more = conflicts.length > 1 ? ` (and ${conflicts.length - 1} more cannot be imported)` : "";
  throw new Error(`${conflicts[0]}${more}`);
}

/** Every object is paused before any state is written: once a cluster is ready its machines start, with or without a state. */
async function write(
  kube: Kube,
  writer: GuardedWriter,
  missing: NamedObject[],
  importers: ImportWriter[],
): Promise<void> {
  for (const importer of importers) await importer.pause(writer);
  for (const subject of missing) {
    subject.object = await kube.create(subject.resource, subject.object).catch(conflictAsChanged(subject.name));
    writer.markWritten(subject);
  }
  for (const importer of importers) await importer.store(writer);
  for (const importer of importers) await importer.create(writer);
  for (const importer of importers) await importer.resume();
}

export async function planImport(ctl: Ctl, source: Source): Promise<Mutation> {
  const { kube } = ctl;
  const { takenAt, items: all } = await load(source);
  const items = inNamespace(all, source);
  const bundles = await bundlesOf(items);
  const compare = async (): Promise<SharedDifference & { steps: ImportStep[]; basis: unknown }> => {
    const shared = await compareShared(kube, items);
    const steps = await stepsFor(kube, bundles, takenAt);
    const basis = [
      shared.missing.map(({ name }) => name),
      steps.map((step) => [importChanges(step), step.destination.parts]),
    ];
    return { ...shared, steps, basis };
  };
  const { missing, warnings, steps, basis } = await compare();
  if (missing.length + steps.length === 0) return nothingToDo("Imported", "all of the export is here", { warnings });

  const importers = steps.map((step) => new ImportWriter(kube, step));
  return {
    reason: "Imported",
    summary: `Import the export of ${takenAt}, which is ${span(ctl.now() - Date.parse(takenAt))} old.`,
    changes: [
      ...missing.map(({ name }) => ({ object: name, field: "object", after: "created" })),
      ...steps.flatMap(importChanges),
    ],
    warnings: [
      "The management cluster that this came from must run no more Jobs. Resources that it created after the export are in no state here.",
      ...warnings,
      ...steps.flatMap((step) => importWarnings(ctl, step)),
    ],
    goals: importers.flatMap(({ step, target }) => importGoals(step, target)),
    async apply(writer) {
      if (!jsonEqual((await compare()).basis, basis)) throw new ChangedSincePlan("what is here of the export");
      for (const { step, target } of importers) if (step.object === "pause") await writer.verify(target);
      await write(kube, writer, missing, importers).catch((error) => {
        if (writer.written.length === 0) throw error;
        const cause = messageOf(withNextStep(error, kube.server));
        throw new Error(`${cause}. What the import has paused stays paused until you run it again and it completes`, {
          cause: error,
        });
      });
    },
  };
}
