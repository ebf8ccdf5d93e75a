import { timestamp } from "../../encoding/text.ts";
import type { Ctl } from "../context.ts";
import { show } from "../print.ts";
import { doctorView } from "../views/doctor.ts";
import { checkCapi } from "./capi.ts";
import { asUnknown, type Finding, type Report, STATUSES } from "./finding.ts";
import { checkIdentities } from "./identities.ts";
import { checkLocks } from "./locks.ts";
import { checkManager } from "./manager.ts";
import { checkCrds, checkPolicies } from "./manifests.ts";
import { checkMove } from "./move.ts";
import { checkObjects } from "./objects.ts";
import { checkRbac } from "./rbac.ts";
import { checkStates } from "./states.ts";
import { Survey } from "./survey.ts";
import { checkVersions } from "./versions.ts";

/** Scripts rely on these names. Each check gives at least one finding. */
export const CHECKS: Record<string, (survey: Survey) => Promise<Finding[]>> = {
  versions: checkVersions,
  crds: checkCrds,
  policies: checkPolicies,
  capi: checkCapi,
  manager: checkManager,
  rbac: checkRbac,
  objects: checkObjects,
  identities: checkIdentities,
  locks: checkLocks,
  states: checkStates,
  move: checkMove,
};

export async function examine(ctl: Ctl): Promise<Report> {
  const survey = new Survey(ctl);
  const checks = Object.entries(CHECKS).map(async ([check, run]) =>
    (await run(survey).catch(asUnknown("Not checked"))).map((finding) => ({ check, ...finding })),
  );
  const findings = (await Promise.all(checks)).flat();
  const counts = STATUSES.map((status) => [status, findings.filter((finding) => finding.status === status).length]);
  return {
    server: ctl.kube.server,
    namespace: survey.namespace,
    observedAt: timestamp(ctl.now()),
    summary: Object.fromEntries(counts),
    findings,
  };
}

export async function doctor(ctl: Ctl): Promise<number> {
  const report = await examine(ctl);
  show(ctl, report, doctorView);
  return report.summary.fail > 0 ? 1 : 0;
}
