import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../support/programs.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { upTo } from "../measure.ts";
import { AuditLog } from "./audit.ts";

export const FLEET_NAMESPACE = "fleet";
/** Between drift checks, so that none comes due. */
export const CHECK_INTERVAL = "24h";

export const fleetKeys = (count) =>
  upTo(count).map((index) => ({ namespace: FLEET_NAMESPACE, name: `worker-${index}` }));

/** A new sandbox with those CRDs and an audit log, and with no manager and no stand-in for Cluster API. */
export async function startAuditedSite(crds, flags = []) {
  const [audit, folder] = [new AuditLog(), scratch("crds")];
  for (const crd of crds) writeFileSync(join(folder, `${crd.metadata.name}.json`), JSON.stringify(crd));
  const all = ["--no-manager", "--no-capi", `--capi-crds=${folder}`, ...flags];
  const sandbox = await Sandbox.start(all, [], await audit.sandboxEnv());
  const cloud = scratch("cloud");
  // Where the example cluster module puts its files, and so tells its machines to put theirs.
  return { sandbox, kube: sandbox.kube, audit, cloud, clusterHome: join(cloud, FLEET_NAMESPACE, "c") };
}
