import { ADDON } from "../api/addons.ts";
import { fingerprint, parseExact } from "../encoding/json.ts";
import { memoize } from "../io/memoize.ts";
import type { Manifest } from "../kube/builtin.ts";
import { Kube, type KubeOptions } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import type { ApiTarget } from "../kube/kubeconfig.ts";
import type { KubeObject, Resource } from "../kube/resource.ts";
import { groupOf, type ObjectRef } from "./model/objects.ts";

export type ServedResource = Resource<Manifest> & { namespaced: boolean };
/** By API version. */
export type ServedKinds = Map<string, ServedResource[]>;
type Typed = Pick<ObjectRef, "apiVersion" | "kind">;

/** A tenant controls the target cluster, and must not be able to fill the manager's memory with one response. */
const MAX_RESPONSE_BYTES = 32 * 1024 * 1024;

/** The clusters of a fleet serve the same kinds, so one list can stand for all. */
const shared = memoize(64, (kinds: ServedResource[]) => kinds, fingerprint);

/** A client for the cluster that an add-on is applied to. It caches API discovery in `versions`, so make one for each operation. */
export class TargetClient {
  readonly kube: Kube;
  /** For objects that name none. */
  readonly namespace: string;

  constructor(
    target: ApiTarget,
    options: Pick<KubeOptions, "signal" | "mayWrite" | "timeout"> = {},
    private readonly versions: ServedKinds = new Map(),
  ) {
    const fixed = { userAgent: ADDON.fieldManager, parse: parseExact, maxBytes: MAX_RESPONSE_BYTES };
    this.kube = new Kube(target, { ...options, ...fixed });
    this.namespace = target.namespace ?? "default";
  }

  /** Undefined if the server does not serve the kind in that version. */
  async resourceOf({ apiVersion, kind }: Typed): Promise<ServedResource | undefined> {
    const known = this.versions.get(apiVersion) ?? (await this.discover(apiVersion));
    return known.find((found) => found.kind === kind);
  }

  clearDiscovery(): void {
    this.versions.clear();
  }

  /** The metadata of an object, in whichever version of its group is served now. Undefined if it is gone. */
  async find(object: ObjectRef): Promise<{ resource: ServedResource; metadata: KubeObject["metadata"] } | undefined> {
    const resource = (await this.resourceOf(object)) ?? (await this.inAnyVersion(object));
    const namespace = resource?.namespaced ? (object.namespace ?? this.namespace) : undefined;
    const found = resource && (await this.kube.get(resource, { name: object.name, namespace }, { metadataOnly: true }));
    return resource && found && { resource, metadata: found.metadata };
  }

  private async inAnyVersion({ apiVersion, kind }: Typed): Promise<ServedResource | undefined> {
    const group = groupOf(apiVersion);
    const found = group ? await this.read<{ versions?: { groupVersion: string }[] }>(`/apis/${group}`) : undefined;
    for (const { groupVersion } of found?.versions ?? []) {
      const resource = await this.resourceOf({ apiVersion: groupVersion, kind });
      if (resource) return resource;
    }
    return undefined;
  }

  private async discover(apiVersion: string): Promise<ServedResource[]> {
    const path = `${groupOf(apiVersion) ? "/apis" : "/api"}/${apiVersion}`;
    const found = await this.read<{ resources?: { name: string; kind: string; namespaced: boolean }[] }>(path);
    const kinds = (found?.resources ?? [])
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
    this.versions.set(apiVersion, shared(kinds));
    return kinds;
  }

  private read<T>(path: string): Promise<T | undefined> {
    return this.kube.request<T>({ method: "GET", path }).catch(ignoring(404));
  }
}
