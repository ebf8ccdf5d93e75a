import { z } from "zod";
import { ADDON_API } from "../../api/addons.ts";
import { API_VERSION } from "../../api/kinds.ts";
import { addonSpec, applySpec, imageMapSpec, imageMapStatus, ONE_SOURCE } from "../../api/schemas/addon.ts";
import { addonSetSpec } from "../../api/schemas/addon-set.ts";
import { objectName, stringMap, text } from "../../api/schemas/fields.ts";
import { CAPI_API } from "../../kinds/capi.ts";
import { isReference } from "../../oci/location.ts";

const ADDON_APIS = [ADDON_API, "tilt.dev/v1alpha1"];

/** Fields that are allowed, and never read. */
function unread(...fields: string[]): Record<string, z.ZodOptional<z.ZodUnknown>> {
  return Object.fromEntries(fields.map((field) => [field, z.unknown().optional()]));
}

const head = z.object({
  ...unread("apiVersion", "kind", "status"),
  metadata: z.object({
    ...unread("namespace", "labels", "annotations", "finalizers", "ownerReferences", "managedFields"),
    ...unread("uid", "generation", "resourceVersion", "creationTimestamp"),
    // Tilt's names are freer than those of Kubernetes, as in `web:update`.
    name: text(253),
  }),
});

const instant = z.iso.datetime({ offset: true });
const image = z.string().refine(isReference, "is not an image reference").optional();

// The name becomes a label's value and a file's name.
const addonHead = head.extend({ metadata: head.shape.metadata.extend({ name: objectName }) });
const addon = z
  .object({ ...unread(...Object.keys(addonSpec.shape)), ...applySpec.shape })
  .refine(({ yaml, yamlFrom, applyCmd }) => Boolean(yaml || yamlFrom?.length) !== Boolean(applyCmd), ONE_SOURCE)
  .refine(({ podLogStreamTemplateSpec: logs }) => instant.optional().safeParse(logs?.sinceTime).success, {
    path: ["podLogStreamTemplateSpec", "sinceTime"],
    error: "is not a time such as 2030-01-31T12:00:00Z",
  });

export const FILE_SCHEMAS = {
  KubernetesApply: addonHead.extend({ spec: addon }),
  KubernetesApplySet: addonHead.extend({
    spec: z.object({ ...unread(...Object.keys(addonSetSpec.shape)), template: z.object({ spec: addon }) }),
  }),
  ImageMap: head.extend({
    spec: imageMapSpec.extend({ image }),
    status: imageMapStatus.extend({ image, imageFromCluster: image }).optional(),
  }),
  FileWatch: head.extend({
    spec: z.object({
      watchedPaths: z.array(z.string().min(1)).min(1),
      ignores: z.array(z.object({ basePath: z.string(), patterns: z.array(z.string()).optional() })).optional(),
    }),
  }),
  UIButton: head.extend({
    spec: z.object({ text: z.string().optional(), disabled: z.boolean().optional() }).optional(),
  }),
  ConfigMap: head.extend({ ...unread("immutable"), data: stringMap.optional(), binaryData: stringMap.optional() }),
  Secret: head.extend({ ...unread("immutable", "type"), data: stringMap.optional(), stringData: stringMap.optional() }),
  Cluster: head.extend({ spec: z.unknown().optional() }),
  TerraformCluster: head.extend({ spec: z.unknown().optional() }),
};

export type FileKind = keyof typeof FILE_SCHEMAS;
export type FileDocument<K extends FileKind> = z.infer<(typeof FILE_SCHEMAS)[K]>;

/** The API versions of the kinds that do not use ADDON_APIS. */
const OWN_APIS: Partial<Record<FileKind, string[]>> = {
  KubernetesApplySet: [ADDON_API],
  ConfigMap: ["v1", ...ADDON_APIS],
  Secret: ["v1"],
  Cluster: [CAPI_API],
  TerraformCluster: [API_VERSION],
};

export const apiVersionsOf = (kind: FileKind): string[] => OWN_APIS[kind] ?? ADDON_APIS;

/** What Tilt acts on and CAPTF does not. */
export const TILT_ONLY: Partial<Record<FileKind, string[]>> = {
  KubernetesApply: ["spec.cluster"],
  ImageMap: ["spec.overrideCommand", "spec.overrideArgs", "status.imageFromLocal", "status.buildStartTime"],
  FileWatch: ["spec.disableSource"],
  UIButton: ["spec.location", "spec.iconName", "spec.iconSVG", "spec.requiresConfirmation", "spec.inputs"],
};
