import { ANNOTATION, LABEL } from "../../api/keys.ts";
import type { ExportBundle } from "../../export/bundle.ts";
import { purposeOf } from "../../export/items.ts";
import { shortName } from "../../kinds/index.ts";
import { counted } from "../../term/layout.ts";
import { conditionOf, isObserved } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import type { Goal } from "../mutation/goal.ts";
import type { FieldChange } from "../mutation/mutation.ts";
import type { TargetObject } from "../refs.ts";
import type { ImportStep } from "./import-step.ts";

export function bundleName({ ref }: ExportBundle): string {
  return `${shortName(ref.kind, ref.name)} in ${ref.namespace}`;
}

export function importChanges({ bundle, destination, secrets, replace, object, hold, pin }: ImportStep): FieldChange[] {
  const written = Map.groupBy(secrets, ({ metadata }) => purposeOf(bundle.ref, metadata.name));
  const backups = written.get("backup")?.filter(({ metadata }) => !/-part-\d+$/.test(metadata.name)).length;
  const objectChange = object === "create" ? "created" : "paused until the import ends";
  const serial = bundle.version ? `serial ${bundle.version.serial}` : "unreadable";
  const oldSerial = destination.version && `serial ${destination.version.serial}`;
  const fields: [field: string, after: string | false | undefined, before?: string][] = [
    ["object", object && objectChange, destination.object && "here"],
    ["state", (replace || written.has("state")) && serial, oldSerial],
    ["recorded inputs", written.has("record") && "the export's", destination.record && "its own"],
    ["backups", backups !== undefined && `${counted(backups, "backup")} added`],
    [ANNOTATION.pinnedDigest, pin?.[ANNOTATION.pinnedDigest]],
    [ANNOTATION.hold, hold && "true"],
  ];
  return fields.flatMap(([field, after, before]) =>
    after ? [{ object: bundleName(bundle), field, before, after }] : [],
  );
}

export function importWarnings(ctl: Ctl, { bundle, destination, secrets, hold, warnings }: ImportStep): string[] {
  const { ref, version, record } = bundle;
  const name = shortName(ref.kind, ref.name);
  const suggest = ctl.suggest(ref.namespace);
  const broken = !version && !destination.version && secrets.length > 0 && (record?.lineage || bundle.secrets.state[0]);
  return [
    ...warnings,
    ...(broken
      ? [`comes without a readable state. See its backups with: ${suggest.ctl("state", "backups", name)}`]
      : []),
    ...(hold ? [`will be held, since ${hold}. End that with: ${suggest.ctl("run", name, "retry")}`] : []),
  ].map((warning) => `${bundleName(bundle)} ${warning}`);
}

/** Met when the manager has read the state. Ready would also need Cluster API's objects, which may come later. */
export function importGoals({ bundle, object }: ImportStep, target: TargetObject): Goal[] {
  const { version, secrets } = bundle;
  const retained = secrets.state[0]?.metadata.labels?.[LABEL.retainedFrom];
  if (!object || !version || retained || target.object.metadata.annotations?.[ANNOTATION.managedBy] !== undefined)
    return [];
  const check: Goal["check"] = (found) => {
    const read = conditionOf(found.status, "StateReadable")?.status === "True";
    const current = isObserved(found) && (found.status?.observedStateSerial ?? -1) >= version.serial;
    return read && current ? { ok: true, message: "The manager has read the state." } : undefined;
  };
  return [{ target, check }];
}
