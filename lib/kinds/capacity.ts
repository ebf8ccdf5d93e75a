import { z } from "zod";
import { ARCHITECTURES, IMAGE_LABEL } from "../api/contract.ts";
import type { MachineTemplate } from "../api/schemas/machine.ts";
import { QUANTITY } from "../api/schemas/machine.ts";
import { type Condition, newCondition } from "../catalog/conditions.ts";
import { parseOrUndefined } from "../encoding/json.ts";

const RESOURCE_NAME = /^([a-z0-9][a-z0-9.-]{0,252}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

const capacity = z
  .record(
    z.string().regex(RESOURCE_NAME),
    z.union([z.string(), z.number()]).transform(String).pipe(z.string().regex(QUANTITY)),
  )
  .refine((resources) => Object.keys(resources).length <= 100);

const nodeInfo = z.object({
  architecture: z.enum(ARCHITECTURES).optional(),
  operatingSystem: z.string().min(1).max(64).optional(),
});

type Fields = Pick<NonNullable<MachineTemplate["status"]>, "capacity" | "nodeInfo">;

/** What an image's labels say about the machines that it makes. */
export function readCapacity(labels: Record<string, string>): Fields & { found: Condition } {
  const invalid = (label: string, rule: string): { found: Condition } => ({
    found: newCondition(
      "CapacityResolved",
      "CapacityLabelInvalid",
      `The image's label ${label} must be ${rule}. Fix the image.`,
    ),
  });
  const read = <T>(label: string, schema: z.ZodType<T>): z.ZodSafeParseResult<T> | undefined =>
    labels[label] ? schema.safeParse(parseOrUndefined(labels[label])) : undefined;
  const [resources, node] = [read(IMAGE_LABEL.capacity, capacity), read(IMAGE_LABEL.nodeInfo, nodeInfo)];
  if (resources?.error)
    return invalid(
      IMAGE_LABEL.capacity,
      'a JSON object of up to 100 quantities, such as {"cpu": "4", "memory": "16Gi"}',
    );
  if (node?.error)
    return invalid(
      IMAGE_LABEL.nodeInfo,
      `a JSON object with operatingSystem and an architecture of ${ARCHITECTURES.join(", ")}`,
    );
  const found =
    resources || node
      ? newCondition("CapacityResolved", "CapacityResolved", "Read from the image's labels.")
      : newCondition(
          "CapacityResolved",
          "CapacityNotDeclared",
          `The image has no label ${IMAGE_LABEL.capacity}, so nothing can scale from zero with it.`,
        );
  return { found, capacity: resources?.data, nodeInfo: node?.data };
}

/** What a template's status should say. */
type TemplateCapacity = Fields & { found: Condition } & Pick<NonNullable<MachineTemplate["status"]>, "capacitySource">;

/** spec.capacity holds whatever becomes of the image, which then gives only the node info. `read` is left out until it is known. */
export function templateCapacity(
  { spec, status }: MachineTemplate,
  read?: ReturnType<typeof readCapacity>,
): TemplateCapacity | undefined {
  const image = read?.found.status === "True" ? spec.template.spec.source.image : undefined;
  if (!spec.capacity) return read && { ...read, capacitySource: image ? { source: "Image", image } : undefined };
  const fault = read && !image ? ` The node info is missing. ${read.found.message}` : "";
  return {
    found: newCondition("CapacityResolved", "CapacityResolved", `Taken from spec.capacity.${fault}`),
    capacity: spec.capacity,
    nodeInfo: image ? read?.nodeInfo : status?.nodeInfo,
    capacitySource: { source: "Spec", image: image ?? status?.capacitySource?.image },
  };
}
