import { ANNOTATION, LABEL } from "../../lib/api/keys.ts";
import { runOf } from "../../lib/observe/run.ts";
import { POD_PATHS } from "../../lib/workspace/resources/pod-paths.ts";

const PLURAL = "terraformpreviews";

/** A preview's pod may do what the Role of its token allows, and a write to anything but its result is a breach. */
export function previewAllows({ site: { api }, world, host, name, pod }, { method }, target) {
  if (method !== "GET" && !target.name.endsWith("-result"))
    world.violate("a preview changes nothing", `${name} writes ${target.name}`);
  const { rules = [] } = api.get("roles", { ...pod, name: host.read(`${POD_PATHS.config}/token`).toString() }) ?? {};
  return rules.some(
    ({ verbs, resourceNames }) => verbs.includes(method.toLowerCase()) && resourceNames.includes(target.name),
  );
}

export function checkPreviewRole(world, { metadata, rules }) {
  const writable = rules.flatMap(({ verbs, resourceNames = ["*"] }) => (verbs.join() === "get" ? [] : resourceNames));
  if (writable.join() !== `${metadata.name}-result`)
    world.violate("a preview changes nothing", `the Role ${metadata.name}`);
}

export function notePreviewWrite(world, plural, before, after) {
  if (plural === PLURAL && after?.status && after.status.phase !== before?.status?.phase)
    world.count(`preview ${after.status.phase}`);
  const run = plural === "jobs" && !before && runOf(after);
  if (run?.approval === ANNOTATION.approvePreview) world.count("approved ahead");
}

const madeForPreviews = (api) =>
  ["secrets", "jobs", "roles", "rolebindings", "serviceaccounts"].flatMap((plural) =>
    api.list(plural, `${LABEL.ownerKind}=TerraformPreview`).map(({ metadata }) => [plural, metadata]),
  );

/** The garbage collector's part. */
export function collectPreviews({ api }) {
  for (const [plural, metadata] of madeForPreviews(api))
    if (!api.get(PLURAL, { ...metadata, name: metadata.ownerReferences[0].name })) api.delete(plural, metadata);
}

/** Once the faults have stopped, every preview and every approval of one ends in its time. */
export async function checkPreviewsEnd(world) {
  await world.advance(11 * 60_000);
  const { api } = world.site;
  const approval = world.site.object("c")?.metadata.annotations?.[ANNOTATION.approvePreview];
  const left = [...api.list(PLURAL).map(({ metadata }) => metadata.name), ...(approval ? [approval] : [])];
  if (left.length > 0) world.violate("previews expire", left.join());
}
