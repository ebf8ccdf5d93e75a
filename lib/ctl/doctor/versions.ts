import { COMMIT, VERSION } from "../../api/version.ts";
import { ignoring } from "../../kube/errors.ts";
import { type Finding, ok, problem } from "./finding.ts";
import type { Survey } from "./survey.ts";

/** The first release in which admission policies are stable. */
const OLDEST_MINOR = 30;

export async function managerVersions(survey: Survey): Promise<string[]> {
  const cards = (await survey.cards().catch(ignoring(403))) ?? [];
  return [...new Set(cards.map(({ version }) => version))].sort();
}

export function judgeVersions(server: string, managers: string[]): Finding[] {
  const minor = Number(/^v1\.(\d+)/.exec(server)?.[1]);
  const manager = managers.length > 0 ? `manager ${managers.join(" and ")}` : "no manager seen";
  const all = `ctl ${VERSION} (${COMMIT}), ${manager}, Kubernetes ${server}.`;
  if (minor < OLDEST_MINOR)
    return [problem("fail", all, { does: `Upgrade Kubernetes: CAPTF needs 1.${OLDEST_MINOR} or later` })];
  if (managers.some((version) => version !== VERSION))
    return [problem("warn", all, { does: "Use the ctl of the manager's version: another may explain it wrongly" })];
  return [ok(all)];
}

export async function checkVersions(survey: Survey): Promise<Finding[]> {
  const { gitVersion } = await survey.ctl.kube.request<{ gitVersion: string }>({ method: "GET", path: "/version" });
  return judgeVersions(gitVersion, await managerVersions(survey));
}
