import { ANNOTATION } from "../../api/keys.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { itemName } from "../../export/item-set.ts";
import type { ExportItem } from "../../export/items.ts";
import { sameKind } from "../../export/kinds.ts";
import { machinePools, machines } from "../../kinds/capi.ts";
import { valueAt } from "../../kube/managed-fields.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import type { Ctl } from "../context.ts";
import { listSome } from "../views/list.ts";
import type { PlacedItem } from "./objects.ts";

const SHOWN = 5;

/** What was being deleted when it was copied. A Machine is not among them, since its owner deletes it again. */
export function wereBeingDeleted(own: PlacedItem[]): ExportItem[] {
  return own.flatMap(({ item }) => (hasAnnotation(item, ANNOTATION.deleting) && !sameKind(item, machines) ? item : []));
}

/** Machines are about to be created under objects that are here already, and that ask for other machines than the copy's. */
export function otherReplicas(own: PlacedItem[]): string[] {
  if (!own.some(({ item, found }) => !found && sameKind(item, machines))) return [];
  const asked = ({ spec }: ExportItem): unknown => [valueAt(spec, ["replicas"]), valueAt(spec, ["topology"])];
  return own
    .filter(({ item, found }) => found && !sameKind(item, machinePools) && !jsonEqual(asked(item), asked(found)))
    .map(({ item }) => `${itemName(item)} has other replicas or another topology here than in the copy`);
}

/** Why a Cluster is not resumed, and how to go on. */
export function staysPausedWarning(ctl: Ctl, cluster: ExportItem, deleted: ExportItem[], mismatches: string[]): string {
  const { kubectl } = ctl.suggest(cluster.metadata.namespace ?? "");
  const nameOf = ({ kind, metadata }: ExportItem): string => `${kind.toLowerCase()}/${metadata.name}`;
  const resume = kubectl("patch", nameOf(cluster), "--type=merge", "-p", '{"spec":{"paused":false}}');
  const lead = `${itemName(cluster)} stays paused, since`;
  const names = deleted.map(nameOf);
  const deletion = `${listSome(names)} was being deleted, and Cluster API would build again what is gone. Finish the deletion with: ${kubectl("delete", ...names, "--wait=false")} && ${resume}`;
  if (mismatches.length === 0 || deleted.includes(cluster))
    return `${lead} ${names.length > 0 ? deletion : `it was paused. Resume it with: ${resume}`}`;
  const causes = mismatches.slice(0, SHOWN).join("; ") + (mismatches.length > SHOWN ? "; and more" : "");
  return (
    `${lead} Cluster API could destroy or double machines: ${causes}. ` +
    "Make the replicas and templates of its topology, control plane, MachineDeployments and MachineSets fit its Machines" +
    (names.length > 0 ? `. Also, ${deletion}` : `, and then resume it with: ${resume}`)
  );
}
