import { z } from "zod";
import type { ObjectMeta } from "../../kube/resource.ts";
import { resource } from "../../kube/resource.ts";
import type { TerraformSpec } from "../kinds.ts";
import { API_VERSION } from "../kinds.ts";
import { clusterKind } from "./cluster.ts";
import { apiEndpoint, commonSpec, commonStatus } from "./common.ts";
import { controlPlaneKind } from "./control-plane.ts";
import { between, nameRef, opt, stringMap, text, time } from "./fields.ts";
import { poolKind } from "./pool.ts";

export const PREVIEW_TTL_SECONDS = { default: 86_400, max: 604_800 };
export const MAX_PREVIEW_TEXT_BYTES = 128 * 1024;

/** The kinds that apply new inputs again. Of a field that several have, the last kind's schema is used: it accepts the most. */
const PREVIEWED_KINDS = [poolKind, controlPlaneKind, clusterKind];

const specFields: Record<string, z.ZodType> = Object.assign(
  {},
  ...PREVIEWED_KINDS.map(({ spec }) => (spec as z.ZodObject).shape),
);

/** With the kinds' own schemas, the API server refuses here what it would refuse in the object, such as a privileged pod. */
const anySpec = z.object({
  ...Object.fromEntries(Object.entries(specFields).map(([name, field]) => [name, opt(field, "As in the target.")])),
  source: commonSpec.shape.source,
});

const cidrs = z.object({ cidrBlocks: opt(z.array(text(43)).max(100), "The ranges.") });

const proposal = z.object({
  spec: opt(anySpec, "The target's whole spec."),
  labels: opt(stringMap, "All of the target's labels."),
  cluster: opt(
    z.object({
      version: opt(text(256), "Its spec.topology.version."),
      controlPlaneEndpoint: opt(apiEndpoint, "Its spec.controlPlaneEndpoint."),
      clusterNetwork: opt(
        z.object({
          pods: opt(cidrs, "The network of the pods."),
          services: opt(cidrs, "The network of the Services."),
          serviceDomain: opt(text(253), "The domain of the Services."),
          apiServerPort: opt(between(1, 65535), "The API server's port."),
        }),
        "Its spec.clusterNetwork.",
      ),
    }),
    "All that a module gets from the Cluster.",
  ),
  machinePool: opt(
    z.object({
      replicas: opt(between(0), "Its spec.replicas."),
      failureDomains: opt(z.array(text(256)).max(100), "Its spec.failureDomains."),
      version: opt(text(256), "Its spec.template.spec.version."),
      nodeLabels: opt(stringMap, "Its spec.template.metadata.labels."),
      minSize: opt(z.string().max(64), "The autoscaler's annotation for the least size."),
      maxSize: opt(z.string().max(64), "The autoscaler's annotation for the greatest size."),
    }),
    "All that a module gets from the MachinePool, apart from the bootstrap data.",
  ),
  configMaps: opt(
    z
      .array(
        nameRef.extend({
          labels: opt(stringMap, "All of its labels."),
          data: opt(stringMap, "All of its data."),
          binaryData: opt(stringMap, "All of its binaryData."),
        }),
      )
      .max(16),
    "ConfigMaps that variablesFrom names.",
  ),
  exportsFrom: opt(nameRef, "A finished preview of the target's TerraformCluster, whose new exports to plan with."),
});

export const previewSpec = z.object({
  target: z
    .object({
      kind: z.enum(PREVIEWED_KINDS.map(({ kind }) => kind).toReversed()).describe("Its kind."),
      name: nameRef.shape.name,
    })
    .describe("The object to plan, in the same namespace."),
  proposed: opt(proposal, "What to plan with, in place of what is in the cluster. What is left out stays as it is."),
  unrestricted: opt(
    z.boolean(),
    "Allows another repository, identity, pod or source of variables. It needs the RBAC verb update on the target.",
  ),
  ttlSeconds: opt(
    between(1, PREVIEW_TTL_SECONDS.max),
    `Seconds from its creation until the preview is deleted. Default ${PREVIEW_TTL_SECONDS.default}.`,
  ),
});

export const previewStatus = z.object({
  phase: z
    .enum(["Pending", "Running", "Unchanged", "Planned", "Refused", "Failed"])
    .describe("All but Pending and Running are final. Refused means that the change needs spec.unrestricted."),
  message: opt(z.string(), "What it waits for, or why there is no plan."),
  notes: opt(z.array(z.string()), "What else a reviewer must know."),
  job: opt(z.string(), "The Job that plans."),
  startTime: opt(time, "When the Job was started."),
  image: opt(z.string(), "The image that it runs."),
  inputsHash: opt(z.string(), "The inputs that it plans, without the bootstrap data."),
  approvable: opt(z.boolean(), "Whether the real plan can be expected to have the same hash, and no policy denies it."),
  needsApproval: opt(z.boolean(), "Whether the real plan would wait for approval."),
  plan: opt(commonStatus.shape.plan.unwrap(), "The plan."),
  text: opt(z.string(), "The plan's text, with secrets masked, and deletions and replacements first."),
  exports: opt(
    z.enum(["Unchanged", "Changed", "Unknown"]),
    "What the plan does to the exports and failure domains of a cluster. Unknown ones are known only after the apply.",
  ),
});

export type Proposal = Omit<z.infer<typeof proposal>, "spec"> & { spec?: TerraformSpec };
export type PreviewStatus = z.infer<typeof previewStatus>;

export interface Preview {
  metadata: ObjectMeta & { namespace: string };
  spec: Omit<z.infer<typeof previewSpec>, "proposed"> & { proposed?: Proposal };
  status?: PreviewStatus;
}

export const previews = resource<Preview>(API_VERSION, "TerraformPreview");

export function previewEnded({ status }: Preview): boolean {
  return status !== undefined && status.phase !== "Pending" && status.phase !== "Running";
}
