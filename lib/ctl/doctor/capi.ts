import { CAPI_API } from "../../kinds/capi.ts";
import { ADAPTERS } from "../../kinds/index.ts";
import { servedResources } from "../../kube/discovery.ts";
import { ignoring } from "../../kube/errors.ts";
import type { DoctorContext } from "./context.ts";
import { type CheckResult, okResult, problemResult } from "./result.ts";

/** The CRD of an optional kind is needed only once an object has that kind for its owner. */
export async function checkCapi(context: DoctorContext): Promise<CheckResult[]> {
  const served = await servedResources(context.ctl.kube, CAPI_API);
  const absent = ADAPTERS.filter(({ owner }) => !served.includes(owner.plural));
  if (absent.length === 0) return [okResult(`${CAPI_API} is served.`)];
  const lacks = `${CAPI_API} lacks ${absent.map(({ owner }) => owner.kind).join(", ")}`;
  const targets = (await context.targets().catch(ignoring(403))) ?? [];
  const needed = absent.some((adapter) => !adapter.optional || targets.some((target) => target.adapter === adapter));
  const next = { does: "Install Cluster API 1.11 or later, and then restart the manager" };
  return [needed ? problemResult("fail", `${lacks}.`, next) : okResult(`${lacks}, which nothing here needs.`)];
}
