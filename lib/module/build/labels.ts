import { ARCHITECTURES, IMAGE_LABEL } from "../../api/contract.ts";
import { CONTRACT } from "../../api/version.ts";
import { canonicalJson, jsonEqual } from "../../encoding/json.ts";
import { readCapacity } from "../../kinds/capacity.ts";
import { UsageError } from "../../term/usage-error.ts";
import type { RuntimeBinary } from "./runtime.ts";

export interface LabelOptions {
  role: string;
  capacity?: Record<string, string>;
  nodeInfo?: Record<string, string>;
}

/** The labels that the author chooses, checked by the code that the manager reads them with. */
export function declaredLabels({ role, capacity, nodeInfo }: LabelOptions): Record<string, string> {
  if ((capacity || nodeInfo) && role !== "machine")
    throw new UsageError("--capacity and --node-info are for --role machine");
  const labels: Record<string, string> = { [IMAGE_LABEL.role]: role };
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
  declared: Record<string, string>,
  runtime: RuntimeBinary,
  inherited: Record<string, string>,
): Record<string, string> {
  return {
    ...Object.fromEntries(Object.entries(inherited).filter(([name]) => !name.startsWith("io.captf."))),
    ...declared,
    [IMAGE_LABEL.contract]: CONTRACT,
    [IMAGE_LABEL.runtime]: runtime.name,
    [IMAGE_LABEL.runtimeVersion]: runtime.version,
  };
}
