import type { ObservedInputs, SharedInputProblem } from "../../addons/model/decide.ts";
import { sharedInputProblem } from "../../addons/model/decide.ts";
import { resolvedImageOf } from "../../addons/model/images.ts";
import type { SharedInputs } from "../../addons/model/inputs.ts";
import { placeholdersOf, revisionOf } from "../../addons/model/inputs.ts";
import type { SourceKind, YamlSource } from "../../addons/model/sources.ts";
import { decodeSource, selectSources, sourceRefs } from "../../addons/model/sources.ts";
import type { ClusterValues } from "../../addons/model/values.ts";
import { clusterValuesOf } from "../../addons/model/values.ts";
import type { Addon, ApplySpec } from "../../api/addons.ts";
import { ADDON } from "../../api/addons.ts";
import { clusterKind } from "../../api/schemas/cluster.ts";
import { jsonEqual } from "../../encoding/json.ts";
import type { Cluster } from "../../kinds/capi.ts";
import { readExports } from "../../kinds/inputs.ts";
import { referredName } from "../../kinds/owners.ts";
import type { ConfigMap } from "../../kube/builtin.ts";
import { valueAt } from "../../kube/managed-fields.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { UNTRACKED } from "../../observe/dependencies.ts";
import { exportedBy } from "../../observe/reader.ts";
import { getFromAnyShard } from "../../observe/shard.ts";
import { observeRecord } from "../../observe/stored.ts";
import { workspaceRef } from "../../workspace/resources/names.ts";
import type { Manager } from "../manager.ts";
import type { AddonCaches } from "./caches.ts";
import { inputKey } from "./caches.ts";
import { isCurrent } from "./live.ts";

const UNLABELLED = `does not exist, or lacks the label ${ADDON.source}=true`;

type Exports = Omit<ClusterValues, "cluster">;

/** Of an add-on that is `unwanted`, only the values that its removal needs are read. */
export type ReadInputs = (addon: Addon, unwanted?: boolean) => Promise<ObservedInputs>;

/** Reads what add-ons depend on. A source is read once for each of its versions, however many add-ons name it. */
export class AddonInputReader {
  private readonly sources = new Map<string, Promise<YamlSource | undefined>>();

  constructor(
    private readonly manager: Manager,
    private readonly caches: AddonCaches,
  ) {
    for (const kind of ["ConfigMap", "Secret"] as const)
      caches[kind].onChange((before) => before && this.sources.delete(inputKey(kind, before.metadata)));
  }

  /** As much as can be read, and why that is not all. */
  async shared(namespace: string, spec: ApplySpec): Promise<SharedInputs & { problem?: SharedInputProblem }> {
    const names = spec.imageMaps ?? [];
    const maps = names.flatMap((name) => this.caches.imageMaps.get({ namespace, name }) ?? []);
    const images = maps.flatMap((map) => resolvedImageOf(map) ?? []);
    const read = await Promise.all(sourceRefs(spec).map(({ kind, name }) => this.source(kind, { namespace, name })));
    const { sources, problem } = selectSources(
      spec,
      (kind, name) => read.find((source) => source?.kind === kind && source.name === name) ?? UNLABELLED,
    );
    return { images, sources, problem: sharedInputProblem(spec, images, problem) };
  }

  /** Whether a live read of the sources finds that revision. */
  async hasRevision(namespace: string, spec: ApplySpec, revision: string): Promise<boolean> {
    const checks = sourceRefs(spec).map(({ kind, name }) => {
      const [informer, key] = [this.caches[kind], { namespace, name }];
      return isCurrent(this.manager.kube, informer, key, informer.get(key), { metadataOnly: true });
    });
    return (await Promise.all(checks)).every(Boolean) && revisionOf(await this.shared(namespace, spec)) === revision;
  }

  /** For one reconcile. It reads the cluster's exports once, however many of its add-ons use them. */
  forCluster(cluster: Cluster | undefined): ReadInputs {
    const infraName = referredName(cluster?.spec?.infrastructureRef, clusterKind.kind);
    let reading: Promise<Exports | undefined> | undefined;
    return async ({ metadata: { namespace, name, deletionTimestamp }, spec }, unwanted = false) => {
      // A removal needs no source, but one that is only disabled still tells its set which revision it has.
      const inputs = {
        name,
        spec,
        ...(await this.shared(namespace, deletionTimestamp ? { ...spec, yamlFrom: [] } : spec)),
      };
      if (!spec.substitute || !cluster) return inputs;
      const used = placeholdersOf(unwanted ? { spec: { deleteCmd: spec.deleteCmd } } : inputs);
      if (!infraName || !used.some((placeholder) => placeholder.startsWith("exports.")))
        return { ...inputs, values: clusterValuesOf(cluster, undefined) };
      reading ??= this.exportsOf({ namespace, name: infraName });
      const exports = await reading;
      const message = `Waiting for the exports of the TerraformCluster ${infraName}.`;
      const waiting = exports ? undefined : ({ reason: "WaitingForCluster", message } as const);
      return { ...inputs, values: clusterValuesOf(cluster, exports), problem: inputs.problem ?? waiting };
    };
  }

  /** Only what the TerraformCluster's status may show counts as not sensitive. */
  private async exportsOf(key: ObjectKey): Promise<Exports | undefined> {
    const context = { manager: this.manager, read: UNTRACKED };
    const infraCluster = await getFromAnyShard(this.manager, clusterKind.resource, key);
    if (!infraCluster) return undefined;
    const found = await readExports({ exported: (ref) => exportedBy(context, ref) }, infraCluster);
    const { record } = await observeRecord(context, workspaceRef(clusterKind, infraCluster.metadata));
    const shown = Object.entries(record?.memory.exports ?? {});
    const plain = shown.filter(([name, value]) => jsonEqual(value, valueAt(found?.exports, [name])));
    return found && { exports: found.exports, plainExports: plain.map(([name]) => name) };
  }

  private source(kind: SourceKind, key: ObjectKey): Promise<YamlSource | undefined> | undefined {
    const informer = this.caches[kind];
    const id = inputKey(kind, key);
    if (!informer.get(key)) return undefined;
    return this.sources.getOrInsertComputed(id, async () => {
      const found = await this.manager.kube.get<ConfigMap>(informer.resource, key).catch((error) => {
        this.sources.delete(id);
        throw error;
      });
      return found?.metadata.labels?.[ADDON.source] === "true" ? decodeSource(kind, key, found) : undefined;
    });
  }
}
