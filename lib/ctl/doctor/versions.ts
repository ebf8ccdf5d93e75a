import { COMMIT, VERSION } from "../../api/version.ts";
import type { DoctorContext } from "./context.ts";
import { type CheckResult, failResult, okResult, warnResult } from "./result.ts";

/** The first release in which admission policies are stable. */
const OLDEST_MINOR = 30;

export async function managerVersions(context: DoctorContext): Promise<string[]> {
  const managers = await context.visibleManagers();
  return [...new Set(managers.map(({ version }) => version))].sort();
}

export function compareVersions(server: string, managers: string[]): CheckResult[] {
  const minor = Number(/^v1\.(\d+)/.exec(server)?.[1]);
  const manager = managers.length > 0 ? `manager ${managers.join(" and ")}` : "no manager seen";
  const all = `ctl ${VERSION} (${COMMIT}), ${manager}, Kubernetes ${server}.`;
  if (minor < OLDEST_MINOR)
    return [failResult(all, { does: `Upgrade Kubernetes: CAPTF needs 1.${OLDEST_MINOR} or later` })];
  if (managers.some((version) => version !== VERSION))
    return [warnResult(all, { does: "Use the ctl of the manager's version: another may explain it wrongly" })];
  return [okResult(all)];
}

export async function checkVersions(context: DoctorContext): Promise<CheckResult[]> {
  const { gitVersion } = await context.ctl.kube.request<{ gitVersion: string }>({ method: "GET", path: "/version" });
  return compareVersions(gitVersion, await managerVersions(context));
}
