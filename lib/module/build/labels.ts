import { ARCHITECTURES, IMAGE_LABEL } from "../../api/contract.ts";
import type { Layout } from "../../api/layout.ts";
import { CONTRACT } from "../../api/version.ts";
import { canonicalJson, jsonEqual } from "../../encoding/json.ts";
import type { KindAdapter } from "../../kinds/adapter.ts";
import { readCapacity } from "../../kinds/capacity.ts";
import { adapterOfRole } from "../../kinds/index.ts";
import type { Image } from "../../oci/image.ts";
import { UsageError } from "../../term/usage-error.ts";
import { rolesWhere } from "../inputs.ts";
import type { RuntimeBinary } from "./runtime.ts";

export interface LabelOptions {
  role: string;
  layout?: Layout;
  capacity?: Record<string, string>;
  nodeInfo?: Record<string, string>;
}

/** A template has a status only to report the capacity in its image's labels. */
const reportsCapacity = ({ template }: KindAdapter): boolean => template.status !== undefined;

/** The labels that the author chooses, checked by the code that the manager reads them with. */
export function declaredLabels({ role, layout, capacity, nodeInfo }: LabelOptions): Record<string, string> {
  if ((capacity || nodeInfo) && !reportsCapacity(adapterOfRole(role)))
    throw new UsageError(`--capacity and --node-info are for --role ${rolesWhere(reportsCapacity)}`);
  const labels: Record<string, string> = { [IMAGE_LABEL.role]: role };
  if (layout === "root") labels[IMAGE_LABEL.layout] = layout;
  if (capacity) labels[IMAGE_LABEL.capacity] = canonicalJson(capacity);
  if (!jsonEqual(readCapacity(labels).capacity, capacity))
    throw new UsageError("--capacity takes up to 100 quantities, such as cpu=4,memory=16Gi");
  if (nodeInfo) labels[IMAGE_LABEL.nodeInfo] = canonicalJson(nodeInfo);
  if (!jsonEqual(readCapacity(labels).nodeInfo, nodeInfo))
    throw new UsageError(`--node-info takes operatingSystem and an architecture of ${ARCHITECTURES.join(", ")}`);
  return labels;
}

/** A base's own io.captf labels describe another module. */
export function moduleImageLabels(
  own: Record<string, string | undefined>,
  runtime: RuntimeBinary,
  { settings, layers }: Image,
): Record<string, string> {
  const inherited = Object.entries(settings.Labels ?? {}).filter(([name]) => !name.startsWith("io.captf."));
  const given = Object.entries({ ...own, [IMAGE_LABEL.moduleLayer]: layers.at(-1)?.diffId });
  return {
    ...Object.fromEntries([
      ...inherited,
      ...given.filter((label): label is [string, string] => label[1] !== undefined),
    ]),
    [IMAGE_LABEL.contract]: CONTRACT,
    [IMAGE_LABEL.runtime]: runtime.name,
    [IMAGE_LABEL.runtimeVersion]: runtime.version,
  };
}
