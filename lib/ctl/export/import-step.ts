import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { fingerprint, jsonEqual } from "../../encoding/json.ts";
import type { ExportBundle, StateFingerprint } from "../../export/bundle.ts";
import { withAnnotations } from "../../export/items.ts";
import type { Secret } from "../../kube/builtin.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { backupSecretNames, listBackups } from "../../state/backup.ts";
import { asRestored } from "../../state/records.ts";
import { PIN_ANNOTATIONS, pinnedDigest } from "../../workspace/inputs/pin.ts";
import type { Backup } from "../../workspace/snapshot.ts";
import { isBusy } from "../mutation/goal.ts";
import type { ImportDestination } from "./destination.ts";

/** What an import does for one bundle. */
export interface ImportStep {
  bundle: ExportBundle;
  destination: ImportDestination;
  /** In the order of writing. */
  secrets: Secret[];
  /** The destination has an older state, which is replaced after `secrets` are written. */
  replace: boolean;
  /** `pause` is for an object that is there already, and lasts until the import ends. */
  object?: "create" | "pause";
  /** Why the object gets a hold. */
  hold?: string;
  /** The annotations of the pin that it gets. */
  pin?: Record<string, string>;
  warnings: string[];
}

/** Why a bundle cannot be imported. The message is printed after the object's name. */
export class ImportConflict extends Error {}

type Writes = Pick<ImportStep, "secrets" | "replace" | "warnings">;

const NO_WRITES: Writes = { secrets: [], replace: false, warnings: [] };

const otherLineage = (): ImportConflict =>
  new ImportConflict(
    "has a state of another lineage here, which may list other infrastructure; destroy or discard that first",
  );

function backupsIn({ ref, secrets }: ExportBundle): Backup[] {
  const metas = secrets.backup.map(({ metadata }) => metadata);
  return listBackups(ref, metas);
}

/** The record is written before the state. Until the state arrives it then reads as lost, which stops every apply. */
function inputs({ secrets, version }: ExportBundle, takenAt: string): Secret[] {
  const marked = secrets.record.map((record) =>
    withAnnotations(version ? asRestored(record) : record, { [ANNOTATION.imported]: takenAt }),
  );
  return [...secrets.overflow, ...marked];
}

/** The backups that the destination lacks. A backup's first Secret is written after its other parts. */
function lackingBackups(bundle: ExportBundle, destination: ImportDestination): Secret[] {
  const lacking = backupsIn(bundle).filter(
    ({ serial }) => !destination.backups.some((backup) => backup.serial === serial),
  );
  const names = new Set(lacking.flatMap((backup) => backupSecretNames(bundle.ref, backup)));
  return bundle.secrets.backup.filter(({ metadata }) => names.has(metadata.name)).reverse();
}

function overReadableState(
  bundle: ExportBundle,
  destination: ImportDestination,
  here: StateFingerprint,
  takenAt: string,
): Writes {
  const { version } = bundle;
  if (!version) return NO_WRITES;
  if (version.lineage !== here.lineage) throw otherLineage();
  const alike = here.digest === version.digest;
  if (here.serial < version.serial || (alike && version.inputsHash && !here.inputsHash))
    return {
      ...NO_WRITES,
      secrets: [...inputs(bundle, takenAt), ...lackingBackups(bundle, destination)],
      replace: true,
    };
  if (alike) return { ...NO_WRITES, secrets: destination.record ? [] : inputs(bundle, takenAt) };
  // It came from this very file, and has changed since.
  if (destination.importedFrom === takenAt) return NO_WRITES;
  throw new ImportConflict(
    here.serial > version.serial
      ? `has a newer state here (serial ${here.serial}, and the export has ${version.serial}); use a later export`
      : `has another state of the same serial ${here.serial} here; use a later export`,
  );
}

function overNoState(bundle: ExportBundle, destination: ImportDestination, takenAt: string): Writes {
  const { version, record, secrets } = bundle;
  const exported = new Map(secrets.state.map(({ metadata, data }) => [metadata.name, fingerprint(data)]));
  // What an interrupted import has left is all in the file.
  if (Object.entries(destination.parts).some(([name, part]) => exported.get(name) !== part))
    throw new ImportConflict("has an unreadable state here; save its Secrets and delete them first");
  const carried = backupsIn(bundle);
  const [newest] = destination.backups.filter(
    ({ checksum }) => !carried.some((backup) => backup.checksum === checksum),
  );
  const known =
    destination.record?.lineage ?? destination.object?.metadata.annotations?.[ANNOTATION.lineage] ?? newest?.lineage;
  if (known && known !== version?.lineage && known !== record?.lineage) throw otherLineage();
  const serial = Math.max(version?.serial ?? 0, record?.serial ?? 0);
  if (newest && newest.serial > serial)
    throw new ImportConflict(
      `has a backup here that is newer than the export; restore its serial ${newest.serial} instead`,
    );

  const parts = secrets.state.filter(({ metadata }) => !Object.hasOwn(destination.parts, metadata.name)).reverse();
  const hasRecord = destination.importedFrom === takenAt || (record && jsonEqual(record, destination.record));
  if (parts.length === 0 && hasRecord) return { ...NO_WRITES, secrets: lackingBackups(bundle, destination) };
  const reached = destination.record?.serial ?? 0;
  return {
    secrets: [...inputs(bundle, takenAt), ...lackingBackups(bundle, destination), ...parts],
    replace: false,
    warnings:
      reached > serial
        ? [`had reached serial ${reached} here. What it created after serial ${serial} is no longer in the state.`]
        : [],
  };
}

/** Leaves out what the manager writes back from the state. */
function sameSpec(object: TerraformObject, exported: TerraformObject): boolean {
  const derived = exported.metadata.annotations?.[ANNOTATION.endpointSource] === "module";
  const ignored = { providerID: null, providerIDList: null, ...(derived && { controlPlaneEndpoint: null }) };
  return jsonEqual({ ...object.spec, ...ignored }, { ...exported.spec, ...ignored });
}

/** Why the object might apply, or destroy, as soon as it has its state. */
function holdCause({ object: exported, version }: ExportBundle, { object }: ImportDestination): string | undefined {
  const subject = object ?? exported;
  if (!subject || hasAnnotation(subject, ANNOTATION.managedBy)) return undefined;
  if (object && hasAnnotation(object, ANNOTATION.hold)) return undefined;
  if (!exported) return "its state is that of a deleted object";
  if (!version?.inputsHash) return "the export has no state of a successful apply for it";
  if (hasAnnotation(exported, ANNOTATION.hold)) return "it was held, or had a change pending, when it was exported";
  if (!object) return undefined;
  if (object.metadata.deletionTimestamp) return "it is being deleted";
  if (!sameSpec(object, exported)) return "its spec differs from the exported one";
  const digest = pinnedDigest(object);
  const alike =
    !hasAnnotation(object, ANNOTATION.pinnedDigest) || digest === pinIn(exported)?.[ANNOTATION.pinnedDigest];
  return alike ? undefined : "its pin differs from the exported one";
}

function pinIn(object: TerraformObject | undefined): ImportStep["pin"] {
  const marks = object?.metadata.annotations ?? {};
  if (!marks[ANNOTATION.pinnedDigest]) return undefined;
  return Object.fromEntries(PIN_ANNOTATIONS.flatMap((key) => (marks[key] ? [[key, marks[key]]] : [])));
}

/** Decides what to write, or throws an ImportConflict. After those writes it finds nothing more to do. */
export function importStepFor(bundle: ExportBundle, destination: ImportDestination, takenAt: string): ImportStep {
  const { object, version } = destination;
  const writes = version
    ? overReadableState(bundle, destination, version, takenAt)
    : overNoState(bundle, destination, takenAt);
  const writing = writes.secrets.length > 0 || writes.replace;
  if (writing && (destination.lock === "running" || destination.lock === "foreign"))
    throw new ImportConflict("has its state locked here; wait for that run, or end a dead one's lock with unlock");
  const step = { bundle, destination, ...writes };
  const hold = holdCause(bundle, destination);
  if (!object) return bundle.object ? { ...step, object: "create", hold, pin: pinIn(bundle.object) } : step;

  // With no state on either side there is nothing to write, but its first apply may only be waiting for its cluster.
  const untouched = !writing && !hasAnnotation(object, ANNOTATION.importing) && !(hold && !version);
  if (untouched) return step;
  if (isBusy(object)) throw new ImportConflict("has a Job running here; wait for it, or stop it with cancel");
  const pin = hasAnnotation(object, ANNOTATION.pinnedDigest) ? undefined : pinIn(bundle.object);
  return { ...step, object: "pause", hold, pin };
}
