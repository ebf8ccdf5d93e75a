import { timestamp } from "../../encoding/text.ts";
import type { Ctl } from "../context.ts";
import { show } from "../print.ts";
import { doctorView } from "../views/doctor.ts";
import { DoctorContext } from "./context.ts";
import { checkIdentities } from "./identities.ts";
import { checkManager } from "./manager.ts";
import { checkCapi, checkCrds, checkPolicies } from "./manifests.ts";
import { checkMove } from "./move.ts";
import { checkObjects } from "./objects.ts";
import { checkRbac } from "./rbac.ts";
import { asUnknown, CHECK_STATUSES, type CheckResult, type DoctorReport } from "./result.ts";
import { checkStateStore } from "./state-store.ts";
import { checkLocks, checkStates } from "./states.ts";
import { checkTerraformPolicies } from "./terraform-policies.ts";
import { checkVersions } from "./versions.ts";

/** Scripts rely on these names. Each check gives at least one finding. */
export const DOCTOR_CHECKS: Record<string, (context: DoctorContext) => Promise<CheckResult[]>> = {
  versions: checkVersions,
  crds: checkCrds,
  policies: checkPolicies,
  capi: checkCapi,
  manager: checkManager,
  rbac: checkRbac,
  objects: checkObjects,
  identities: checkIdentities,
  terraformpolicies: checkTerraformPolicies,
  locks: checkLocks,
  states: checkStates,
  store: checkStateStore,
  move: checkMove,
};

export async function runDoctorChecks(ctl: Ctl): Promise<DoctorReport> {
  const context = new DoctorContext(ctl);
  const checks = Object.entries(DOCTOR_CHECKS).map(async ([check, run]) =>
    (await run(context).catch(asUnknown("Not checked"))).map((finding) => ({ check, ...finding })),
  );
  const findings = (await Promise.all(checks)).flat();
  const counts = CHECK_STATUSES.map((status) => [
    status,
    findings.filter((finding) => finding.status === status).length,
  ]);
  return {
    server: ctl.kube.server,
    namespace: context.namespace,
    observedAt: timestamp(ctl.now()),
    summary: Object.fromEntries(counts),
    findings,
  };
}

export async function runDoctor(ctl: Ctl): Promise<number> {
  const report = await runDoctorChecks(ctl);
  show(ctl, report, doctorView);
  return report.summary.fail > 0 ? 1 : 0;
}
