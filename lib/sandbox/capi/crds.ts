import { CAPI_GROUP, clusters, machinePools, machines } from "../../kinds/capi.ts";
import type { Manifest } from "../../kube/builtin.ts";

/** Cluster API's three kinds, with no schema. */
export function minimalCapiCrds(): Manifest[] {
  return [clusters, machines, machinePools].map(({ kind, plural }) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${CAPI_GROUP}` },
    spec: {
      group: CAPI_GROUP,
      scope: "Namespaced",
      names: { kind, plural, categories: ["cluster-api"] },
      versions: [
        {
          name: "v1beta2",
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            { name: "Phase", type: "string", jsonPath: ".status.phase" },
            { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
          ],
          schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
        },
      ],
    },
  }));
}
