import { ADDON_API } from "../../api/addons.ts";
import { API_VERSION } from "../../api/kinds.ts";
import { VERSION } from "../../api/version.ts";
import { firstDifference, jsonEqual } from "../../encoding/json.ts";
import { admissionPolicies } from "../../install/admission-policies.ts";
import { customResourceDefinitions } from "../../install/crds.ts";
import { CAPI_API } from "../../kinds/capi.ts";
import { ADAPTERS } from "../../kinds/index.ts";
import type { Manifest } from "../../kube/builtin.ts";
import { servedResources } from "../../kube/discovery.ts";
import { ignoring } from "../../kube/errors.ts";
import { resourceOf } from "../../kube/manifests.ts";
import type { Resource } from "../../kube/resource.ts";
import { listSome } from "../views/list.ts";
import type { DoctorContext } from "./context.ts";
import { asUnknown, type CheckResult, failResult, type NextStep, okResult, orOk, warnResult } from "./result.ts";
import { managerVersions } from "./versions.ts";

/** Where the stored object differs from the shipped one. Extra labels and the default `conversion` do not count. */
function differenceFromShipped(shipped: Manifest, found: Manifest): string | undefined {
  const { conversion, ...spec } = found.spec as Record<string, unknown>;
  const stored = jsonEqual(conversion, { strategy: "None" }) ? spec : found.spec;
  const [label] =
    Object.entries(shipped.metadata.labels ?? {}).find(([key, value]) => found.metadata.labels?.[key] !== value) ?? [];
  return firstDifference(shipped.spec, stored, "spec") ?? (label && `the label ${label}`);
}

function install({ ctl }: DoctorContext, does: string): NextStep {
  return { does, command: `captf crds | ${ctl.suggest("").kubectl("apply", "-f", "-")}` };
}

function subjectOf({ kind, metadata }: Manifest): string {
  const word = kind.endsWith("Binding") ? "binding" : kind.endsWith("Policy") ? "policy" : "crd";
  return `${word}/${metadata.name.split(".")[0]}`;
}

function missing(context: DoctorContext, absent: Manifest[]): CheckResult[] {
  if (absent.length === 0) return [];
  return [failResult(`Missing: ${listSome(absent.map(subjectOf))}.`, install(context, "Install what is missing"))];
}

async function compare(context: DoctorContext, shipped: Manifest[]): Promise<CheckResult[]> {
  const stored = await Promise.all(
    shipped.map((one) => context.ctl.kube.get(resourceOf(one) as Resource<Manifest>, one.metadata)),
  );
  // Applying this binary's manifests under a manager of another version could take fields from it.
  const skewed = (await managerVersions(context)).some((version) => version !== VERSION);
  const differing = shipped.flatMap((one, index) => {
    const found = stored[index];
    if (found?.metadata.deletionTimestamp) {
      const next = { does: "Export the clusters now, and install it again once it is gone" };
      return [failResult("It is being deleted.", next, subjectOf(one))];
    }
    const where = found && differenceFromShipped(one, found);
    if (!where) return [];
    const next = skewed
      ? { does: "Check again with the ctl of the manager's version" }
      : install(context, "Replace it");
    return [
      (skewed ? warnResult : failResult)(`It differs from that of ${VERSION} in ${where}.`, next, subjectOf(one)),
    ];
  });
  const absent = shipped.filter((_, index) => !stored[index]);
  return [...missing(context, absent), ...differing];
}

export async function checkCrds(context: DoctorContext): Promise<CheckResult[]> {
  const shipped = customResourceDefinitions();
  const served = (
    await Promise.all([API_VERSION, ADDON_API].map((api) => servedResources(context.ctl.kube, api)))
  ).flat();
  const absent = shipped.filter(({ metadata }) => !served.includes(metadata.name.split(".")[0] ?? ""));
  const findings = await compare(context, shipped).catch((error) =>
    absent.length > 0 ? missing(context, absent) : asUnknown("All are served, but were not compared")(error),
  );
  return orOk(findings, `All ${shipped.length} are those of ${VERSION}.`);
}

export async function checkPolicies(context: DoctorContext): Promise<CheckResult[]> {
  const shipped = admissionPolicies();
  return orOk(await compare(context, shipped), `All ${shipped.length / 2} are those of ${VERSION}, and are bound.`);
}

/** The CRD of an optional kind is needed only once an object has that kind for its owner. */
export async function checkCapi(context: DoctorContext): Promise<CheckResult[]> {
  const served = await servedResources(context.ctl.kube, CAPI_API);
  const absent = ADAPTERS.filter(({ owner }) => !served.includes(owner.plural));
  if (absent.length === 0) return [okResult(`${CAPI_API} is served.`)];
  const lacks = `${CAPI_API} lacks ${absent.map(({ owner }) => owner.kind).join(", ")}`;
  const targets = (await context.targets().catch(ignoring(403))) ?? [];
  const needed = absent.some((adapter) => !adapter.optional || targets.some((target) => target.adapter === adapter));
  const next = { does: "Install Cluster API 1.11 or later, and then restart the manager" };
  return [needed ? failResult(`${lacks}.`, next) : okResult(`${lacks}, which nothing here needs.`)];
}
