import { readFile } from "node:fs/promises";
import { jsonEqual } from "../../encoding/json.ts";
import { bundlesOf, type ExportBundle } from "../../export/bundle.ts";
import { InvalidExport, readEncrypted } from "../../export/encryption.ts";
import { type ExportContents, ExportReader } from "../../export/format.ts";
import { ItemSet, itemName } from "../../export/item-set.ts";
import { type ExportItem, isWorkspaceSecret, toExportItem } from "../../export/items.ts";
import { decrypterFrom } from "../../export/keys.ts";
import { findAdapter } from "../../kinds/index.ts";
import type { Kube } from "../../kube/client.ts";
import { span } from "../../term/layout.ts";
import type { Ctl } from "../context.ts";
import { fileError } from "../errors.ts";
import type { FieldChange } from "../mutation/mutation.ts";
import { type Mutation, nothingToDo } from "../mutation/mutation.ts";
import { ChangedSincePlan, type GuardedWriter } from "../mutation/writer.ts";
import { bundleName, importChanges, importGoals, importWarnings } from "./describe.ts";
import { readDestination } from "./destination.ts";
import { ImportConflict, type ImportStep, importStepFor } from "./import-step.ts";
import { ImportWriter } from "./import-writer.ts";
import type { PlacedItem } from "./objects.ts";
import { finishOrAdvise, kindsHere, ObjectImport } from "./objects.ts";

interface Source {
  file: string;
  identity: string;
  /** Imports only this namespace. */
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

/** One namespace's items and what they refer to. None can be renamed, since the names of Secrets depend on the namespace. */
function inNamespace(items: ExportItem[], { file, namespace }: Source): ExportItem[] {
  if (!namespace) return items;
  const needed = new ItemSet(items).ofNamespace(namespace);
  if (needed.length === 0)
    throw new Error(`${file} holds nothing of the namespace ${namespace}, and an import renames none; leave out -n`);
  return needed;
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
async function write(writer: GuardedWriter, objects: ObjectImport, importers: ImportWriter[]): Promise<void> {
  for (const importer of importers) await importer.pause(writer);
  await objects.createMissing(writer, runsModule);
  for (const importer of importers) await importer.store(writer);
  for (const importer of importers) await importer.create(writer, objects);
  for (const importer of importers) await importer.resume();
  await objects.resume();
}

const runsModule = ({ kind }: ExportItem): boolean => findAdapter(kind) !== undefined;

function objectChanges({ missing, pausing }: ObjectImport): FieldChange[] {
  const changes = (placed: PlacedItem[], after: string): FieldChange[] =>
    placed.map(({ item }) => ({ object: itemName(item), field: "object", after }));
  return [
    ...changes(
      pausing.filter(({ found }) => found),
      "paused until the import ends",
    ),
    ...changes(
      missing.filter(({ item }) => !runsModule(item)),
      "created",
    ),
  ];
}

export async function planImport(ctl: Ctl, source: Source): Promise<Mutation> {
  const { kube } = ctl;
  const { takenAt, items: all } = await load(source);
  const items = inNamespace(all, source);
  const bundles = await bundlesOf(items);
  const options = { kinds: await kindsHere(ctl), reason: "Imported" } as const;
  const others = items.filter((item) => !isWorkspaceSecret(item));
  const compare = async (): Promise<{ objects: ObjectImport; steps: ImportStep[]; basis: unknown }> => {
    const objects = await ObjectImport.plan(ctl, others, options);
    const steps = await stepsFor(kube, bundles, takenAt);
    const basis = [objects.basis, steps.map((step) => [importChanges(step), step.destination.parts])];
    return { objects, steps, basis };
  };
  const { objects, steps, basis } = await compare();
  const { warnings } = objects;
  const changes = objectChanges(objects);
  if (changes.length + steps.length === 0) return nothingToDo("Imported", "all of the export is here", { warnings });
  const importers = steps.map((step) => new ImportWriter(kube, step));
  return {
    reason: "Imported",
    summary: `Import the export of ${takenAt}, which is ${span(ctl.now() - Date.parse(takenAt))} old.`,
    changes: [...changes, ...steps.flatMap(importChanges)],
    warnings: [
      "The management cluster that this came from must run no more Jobs. Resources that it created after the export are in no state here.",
      ...warnings,
      ...steps.flatMap((step) => importWarnings(ctl, step)),
    ],
    goals: importers.flatMap(({ step, target }) =>
      objects.staysPaused(toExportItem(target.resource, target.object)) ? [] : importGoals(step, target),
    ),
    async apply(writer) {
      const fresh = await compare();
      if (!jsonEqual(fresh.basis, basis)) throw new ChangedSincePlan("what is here of the export");
      for (const { step, target } of importers) if (step.object === "pause") await writer.verify(target);
      await fresh.objects.pause(writer);
      await finishOrAdvise(ctl, writer, () => write(writer, fresh.objects, importers));
    },
  };
}
