import { sourceRefs } from "../../addons/model/sources.ts";
import type { Addon, AddonSet, ApplySpec, ImageMap } from "../../api/addons.ts";
import { ADDON, addonSets, addons, imageMaps } from "../../api/addons.ts";
import { configMaps, secrets } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { Informer } from "../../kube/informer.ts";
import type { KubeObject, ObjectKey } from "../../kube/resource.ts";
import { identityOnly, keyOf } from "../../kube/resource.ts";
import { withoutLastApplied } from "../../observe/trim.ts";

export interface AddonCaches {
  addons: Informer<Addon>;
  sets: Informer<AddonSet>;
  imageMaps: Informer<ImageMap>;
  /** The metadata of those that are labelled as sources. */
  ConfigMap: Informer<KubeObject>;
  Secret: Informer<KubeObject>;
}

/** A value of the index `input`, which holds what an add-on or a set reads. */
export function inputKey(kind: string, { namespace, name }: ObjectKey): string {
  return `${kind} ${namespace}/${name}`;
}

function inputKeys(namespace: string, spec: ApplySpec): string[] {
  const maps = (spec.imageMaps ?? []).map((name) => ({ kind: imageMaps.kind, name }));
  return [...maps, ...sourceRefs(spec)].map(({ kind, name }) => inputKey(kind, { namespace, name }));
}

export function createAddonCaches(kube: Kube, namespace: string | undefined): AddonCaches {
  const sources = { namespace, labelSelector: `${ADDON.source}=true`, metadataOnly: true, trim: identityOnly };
  return {
    addons: new Informer(kube, addons, {
      namespace,
      trim: withoutLastApplied,
      indexes: {
        namespace: ({ metadata }) => [metadata.namespace],
        cluster: ({ metadata, spec }) => [keyOf({ ...metadata, name: spec.clusterName })],
        input: ({ metadata, spec }) => inputKeys(metadata.namespace, spec),
      },
    }),
    sets: new Informer(kube, addonSets, {
      namespace,
      trim: withoutLastApplied,
      indexes: {
        namespace: ({ metadata }) => [metadata.namespace],
        input: ({ metadata, spec }) => inputKeys(metadata.namespace, spec.template.spec),
      },
    }),
    imageMaps: new Informer(kube, imageMaps, { namespace, trim: withoutLastApplied }),
    ConfigMap: new Informer(kube, configMaps, sources),
    Secret: new Informer(kube, secrets, sources),
  };
}
