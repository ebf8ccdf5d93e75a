import type { z } from "zod";
import type { ObjectMeta } from "../kube/resource.ts";
import { resource } from "../kube/resource.ts";
import type { addonSpec, addonStatus, applySpec, imageMapSpec, imageMapStatus } from "./schemas/addon.ts";
import type { addonSetSpec, addonSetStatus } from "./schemas/addon-set.ts";

export const ADDON_GROUP = "addons.captf.io";
export const ADDON_API = `${ADDON_GROUP}/v1alpha1`;

export const ADDON = {
  /** The label that names the add-on of an applied object, and of the add-on's own Jobs and Secrets. */
  label: `${ADDON_GROUP}/name`,
  /** The label that names the set of an add-on. */
  set: `${ADDON_GROUP}/set`,
  /** The label that lets add-ons read a ConfigMap or Secret. */
  source: `${ADDON_GROUP}/source`,
  /** An annotation: the revision of the sources and images that the add-on may apply. */
  revision: `${ADDON_GROUP}/revision`,
  /** An annotation: the number of the batch in which the set last updated the add-on. `4-new` was made for a new cluster, after batch 4. */
  batch: `${ADDON_GROUP}/batch`,
  /** An annotation that holds `BUTTON@TIME`. Each new value applies again. */
  trigger: `${ADDON_GROUP}/trigger`,
  finalizer: `${ADDON_GROUP}/remove`,
  /** On an applied object, `keep` spares it from pruning and removal. */
  downPolicy: "tilt.dev/down-policy",
  /** An annotation on an applied object: `whole` if a removal deletes it, `part` if that only takes the add-on's fields. */
  owns: `${ADDON_GROUP}/owns`,
  /** Shared by all add-ons and by ctl, so that an object passes between them with no field left behind. */
  fieldManager: "captf-addon",
} as const;

export type ApplySpec = z.infer<typeof applySpec>;
export type AddonStatus = z.infer<typeof addonStatus>;
export type AddonCommand = NonNullable<ApplySpec["applyCmd"]>;

export interface Addon {
  metadata: ObjectMeta & { namespace: string };
  spec: z.infer<typeof addonSpec>;
  status?: AddonStatus;
}

export type AddonSetStatus = z.infer<typeof addonSetStatus>;

export interface AddonSet {
  metadata: ObjectMeta & { namespace: string };
  spec: z.infer<typeof addonSetSpec>;
  status?: AddonSetStatus;
}

export interface ImageMap {
  metadata: ObjectMeta;
  spec: z.infer<typeof imageMapSpec>;
  status?: z.infer<typeof imageMapStatus>;
}

export const addons = resource<Addon>(ADDON_API, "KubernetesApply");
export const addonSets = resource<AddonSet>(ADDON_API, "KubernetesApplySet");
export const imageMaps = resource<ImageMap>(ADDON_API, "ImageMap");
