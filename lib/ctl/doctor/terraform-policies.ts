import { terraformPolicies } from "../../api/kinds.ts";
import { namespaces } from "../../kube/builtin.ts";
import { ignoring } from "../../kube/errors.ts";
import { coversNamespace } from "../../workspace/policy/select.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import { listSome } from "../views/list.ts";
import type { DoctorContext } from "./context.ts";
import type { CheckResult } from "./result.ts";
import { failResult, orOk } from "./result.ts";

export async function checkTerraformPolicies({ ctl, namespace }: DoctorContext): Promise<CheckResult[]> {
  const listed = await ctl.kube.list(terraformPolicies, {}).catch(ignoring(404));
  const all = listed?.items ?? [];
  const home =
    namespace && all.length > 0 ? await ctl.kube.get(namespaces, { name: namespace }).catch(ignoring(403)) : undefined;
  const own = all.filter((policy) => !namespace || coversNamespace(policy, namespace, home?.metadata));
  const findings = own.flatMap(({ metadata: { name }, status }) => {
    const ready = conditionOf(status, "Ready");
    const subject = `terraformpolicy/${name}`;
    const next = { does: "Fix it, since it holds applies", command: ctl.suggest("").kubectl("edit", subject) };
    return ready?.status === "False" ? failResult(ready.message, next, subject) : [];
  });
  const names = listSome(own.map(({ metadata }) => metadata.name));
  return orOk(findings, own.length > 0 ? `No error is reported for ${names}.` : "There is no TerraformPolicy.");
}
