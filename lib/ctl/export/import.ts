import { readFile } from "node:fs/promises";
import { identities } from "../../api/kinds.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { namespaces } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { messageOf } from "../../kube/errors.ts";
import { span } from "../../term/layout.ts";
import type { Ctl } from "../context.ts";
import { withNextStep } from "../errors.ts";
import { changedSincePlan, type Journal } from "../mutation/journal.ts";
import { nothingToDo, type Plan } from "../mutation/plan.ts";
import type { Subject } from "../refs.ts";
import { Arrival, orChanged } from "./arrival.ts";
import { type Bundle, bundlesOf } from "./bundle.ts";
import { changesOf, goalsOf, nameOf, warningsOf } from "./describe.ts";
import { fileError, Unfit, unseal } from "./envelope.ts";
import { type Contents, Reader } from "./format.ts";
import { type Item, identitiesOf, SHARED } from "./items.ts";
import { decrypterFrom } from "./keys.ts";
import { surveySite } from "./site.ts";
import { Clash, type Step, stepFor } from "./step.ts";

interface Source {
  file: string;
  identity: string;
  /** Leaves out the rest of the file. */
  namespace?: string;
}

async function load({ file, identity }: Source): Promise<Contents> {
  const keyFile = await readFile(identity).catch((error) => {
    throw fileError("read the key file", error);
  });
  const decrypter = decrypterFrom(keyFile);
  const reader = new Reader();
  try {
    await unseal(file, decrypter, (line) => reader.take(line));
    return reader.finish();
  } catch (error) {
    throw error instanceof Unfit ? new Error(`${file} ${error.message}`) : fileError(`read ${file}`, error);
  }
}

/** An object cannot change its namespace, from which the names of its Secrets are derived. */
function within(items: Item[], { file, namespace }: Source): Item[] {
  if (!namespace) return items;
  const own = items.filter(
    ({ kind, metadata }) => (kind === namespaces.kind ? metadata.name : metadata.namespace) === namespace,
  );
  if (own.length === 0)
    throw new Error(`${file} holds nothing of the namespace ${namespace}, and an import renames none; leave out -n`);
  const used = new Set(own.flatMap(identitiesOf));
  return [...own, ...items.filter(({ kind, metadata }) => kind === identities.kind && used.has(metadata.name))];
}

/** Namespaces, identities and templates are created if they are missing, and never changed. */
async function surveyShared(kube: Kube, items: Item[]): Promise<{ missing: Subject[]; warnings: string[] }> {
  const missing: Subject[] = [];
  const warnings: string[] = [];
  for (const resource of SHARED)
    for (const object of items.filter(({ kind }) => kind === resource.kind)) {
      const { metadata, spec } = object;
      const name = `${resource.kind.toLowerCase()}/${metadata.name}${metadata.namespace ? ` in ${metadata.namespace}` : ""}`;
      const found = (await kube.get(resource, metadata)) as Item | undefined;
      const labels = found?.metadata.labels;
      if (!found) missing.push({ resource, object, name });
      else if (
        resource === namespaces ? !jsonEqual({ ...labels, ...metadata.labels }, labels) : !jsonEqual(spec, found.spec)
      )
        warnings.push(`${name} differs from the exported one, and stays as it is.`);
    }
  return { missing, warnings };
}

/** The steps that write anything. One clash refuses them all. */
async function stepsFor(kube: Kube, bundles: Bundle[], takenAt: string): Promise<Step[]> {
  const steps: Step[] = [];
  const clashes: string[] = [];
  for (const bundle of bundles) {
    try {
      const step = stepFor(bundle, await surveySite(kube, bundle.ref), takenAt);
      if (step.object || step.replace || step.secrets.length > 0) steps.push(step);
    } catch (error) {
      if (!(error instanceof Clash)) throw error;
      clashes.push(`${nameOf(bundle)} ${error.message}`);
    }
  }
  if (clashes.length === 0) return steps;
  throw new Error(`${clashes[0]}${clashes.length > 1 ? ` (and ${clashes.length - 1} more cannot be imported)` : ""}`);
}

/** All are paused before any state is whole: a cluster that comes up sets its machines going, state or no state. */
async function write(kube: Kube, journal: Journal, missing: Subject[], arrivals: Arrival[]): Promise<void> {
  for (const arrival of arrivals) await arrival.pause(journal);
  for (const subject of missing) {
    subject.object = await kube.create(subject.resource, subject.object).catch(orChanged(subject.name));
    journal.note(subject);
  }
  for (const arrival of arrivals) await arrival.store(journal);
  for (const arrival of arrivals) await arrival.create(journal);
  for (const arrival of arrivals) await arrival.resume();
}

export async function importFrom(ctl: Ctl, source: Source): Promise<Plan> {
  const { kube } = ctl;
  const { takenAt, items: all } = await load(source);
  const items = within(all, source);
  const bundles = await bundlesOf(items);
  const survey = async (): Promise<{ missing: Subject[]; warnings: string[]; steps: Step[]; basis: unknown }> => {
    const shared = await surveyShared(kube, items);
    const steps = await stepsFor(kube, bundles, takenAt);
    const basis = [shared.missing.map(({ name }) => name), steps.map((step) => [changesOf(step), step.site.parts])];
    return { ...shared, steps, basis };
  };
  const { missing, warnings, steps, basis } = await survey();
  if (missing.length + steps.length === 0) return nothingToDo("Imported", "all of the export is here", { warnings });

  const arrivals = steps.map((step) => new Arrival(kube, step));
  return {
    reason: "Imported",
    summary: `Import the export of ${takenAt}, which is ${span(ctl.now() - Date.parse(takenAt))} old.`,
    details: [],
    changes: [
      ...missing.map(({ name }) => ({ object: name, field: "object", after: "created" })),
      ...steps.flatMap(changesOf),
    ],
    warnings: [
      "The management cluster that this came from must run no more Jobs. What it made after the export is in no state here.",
      ...warnings,
      ...steps.flatMap((step) => warningsOf(ctl, step)),
    ],
    goals: arrivals.flatMap(({ step, target }) => goalsOf(step, target)),
    async apply(journal) {
      if (!jsonEqual((await survey()).basis, basis)) throw changedSincePlan("what is here of the export");
      for (const { step, target } of arrivals) if (step.object === "pause") await journal.check(target);
      await write(kube, journal, missing, arrivals).catch((error) => {
        if (journal.written.length === 0) throw error;
        const cause = messageOf(withNextStep(error, kube.server));
        throw new Error(`${cause}. What the import has paused stays so until you run it again to its end`, {
          cause: error,
        });
      });
    },
  };
}
