import { ownTurn } from "../io/turns.ts";
import { ApiError, ignoring } from "./errors.ts";
import type { ApiTarget } from "./kubeconfig.ts";
import { eachLine } from "./lines.ts";
import { type KubeObject, type ObjectKey, pathOf, type Resource, type Selection } from "./resource.ts";
import { type ApiRequest, responseText, Transport, type TransportOptions } from "./transport.ts";

export interface KubeOptions extends TransportOptions {
  /** Milliseconds for one request. */
  timeout?: number;
  parse?: (text: string) => unknown;
}

export interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  object: T;
}

interface WatchWindow {
  resourceVersion: string;
  /** The server ends the watch after this long. If it stays silent beyond that, we do. */
  seconds: number;
  signal: AbortSignal;
}

type RequestOptions = Omit<ApiRequest, "timeout"> & Pick<Selection, "timeoutFactor">;

interface DeleteOptions {
  propagationPolicy?: "Background" | "Foreground";
  gracePeriodSeconds?: number;
  preconditions?: { uid?: string; resourceVersion?: string };
}

const DEFAULT_TIMEOUT = 15_000;
/** One page is parsed in one go, and stalls the process for that long. */
const PAGE = 250;
const KEPT_AT_ONCE = 50;

const metadataAccept = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1`;

/** Verbs on any resource. The user agent doubles as the field manager. */
export class Kube {
  private readonly transport: Transport;
  private readonly timeout: number;
  private readonly parse: (text: string) => unknown;

  constructor(
    target: ApiTarget,
    private readonly options: KubeOptions,
  ) {
    this.transport = new Transport(target, options);
    this.timeout = options.timeout ?? DEFAULT_TIMEOUT;
    this.parse = options.parse ?? JSON.parse;
  }

  get server(): string {
    return this.transport.server;
  }

  text({ timeoutFactor = 1, ...call }: RequestOptions): Promise<string> {
    const timeout = timeoutFactor * this.timeout;
    return this.transport.exchange({ signal: this.options.signal, ...call, timeout }, (response) =>
      responseText(response, this.options.maxBytes),
    );
  }

  async request<T>(call: RequestOptions): Promise<T> {
    const text = await this.text(call).finally(ownTurn);
    return this.parse(text) as T;
  }

  get<T>(resource: Resource<T>, key: ObjectKey, { metadataOnly = false } = {}): Promise<T | undefined> {
    // An aggregated server may know only whole objects.
    const accept = metadataOnly ? `${metadataAccept("PartialObjectMetadata")},application/json` : undefined;
    return this.request<T>({ method: "GET", path: pathOf(resource, key), accept }).catch(ignoring(404));
  }

  /** Reads page by page; `keep` cuts each item down before the next page is fetched. */
  async list<T>(
    resource: Resource<T>,
    { namespace, labelSelector, fieldSelector, metadataOnly, pageSize = PAGE, timeoutFactor }: Selection,
    keep: (item: T) => T = (item) => item,
  ): Promise<{ items: T[]; resourceVersion: string }> {
    const items: T[] = [];
    for (let next: string | undefined; ; ) {
      const page: { items: T[] | null; metadata: { resourceVersion: string; continue?: string } } = await this.request({
        method: "GET",
        path: pathOf(resource, { namespace }),
        query: { labelSelector, fieldSelector, limit: pageSize, continue: next },
        accept: metadataOnly ? metadataAccept("PartialObjectMetadataList") : undefined,
        timeoutFactor,
      });
      for (const item of page.items ?? []) {
        if (items.length > 0 && items.length % KEPT_AT_ONCE === 0) await ownTurn();
        items.push(keep(item));
      }
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  }

  /** The server's current resourceVersion, at the cost of one object's metadata. */
  async currentVersion(
    resource: Resource<unknown>,
    { namespace, fieldSelector, timeoutFactor }: Selection,
  ): Promise<string> {
    // Any other selector makes the server read on until something matches. A Role may allow only the one name.
    const byName = /^metadata\.name=[^,]+$/.test(fieldSelector ?? "") ? fieldSelector : undefined;
    const { metadata } = await this.request<{ metadata: { resourceVersion: string } }>({
      method: "GET",
      path: pathOf(resource, { namespace }),
      query: { limit: 1, fieldSelector: byName },
      accept: `${metadataAccept("PartialObjectMetadataList")},application/json`,
      timeoutFactor,
    });
    return metadata.resourceVersion;
  }

  /** Resolves when the server ends the watch. A version that is too old rejects with 410. */
  watch<T>(
    resource: Resource<T>,
    { namespace, labelSelector, fieldSelector, metadataOnly }: Selection,
    { resourceVersion, seconds, signal }: WatchWindow,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const path = pathOf(resource, { namespace });
    const query = { watch: true, allowWatchBookmarks: true, timeoutSeconds: seconds, resourceVersion };
    const call: ApiRequest = {
      method: "GET",
      path,
      query: { ...query, labelSelector, fieldSelector },
      accept: metadataOnly ? metadataAccept("PartialObjectMetadata") : undefined,
      timeout: seconds * 1000 + this.timeout,
      signal,
    };
    return this.lines(call, (line, whole) => {
      if (!line || !whole) return;
      const event = this.parse(line) as WatchEvent<T> | { type: "ERROR"; object: { code: number; message: string } };
      if (event.type === "ERROR") throw new ApiError(event.object.code, event.object.message, `watch ${path}`);
      if (!isWhole(event as WatchEvent<KubeObject>)) throw new Error("the watch sent something that is not an event");
      onEvent(event);
    });
  }

  /** For a streamed response, such as a log. */
  lines(call: ApiRequest, take: (line: string, whole: boolean) => void): Promise<void> {
    return this.transport.exchange(call, (response) => eachLine(response.body, take));
  }

  create<T extends KubeObject>(resource: Resource<T>, object: T, fieldManager?: string): Promise<T> {
    const path = pathOf(resource, { namespace: object.metadata.namespace });
    return this.write({ method: "POST", path, query: { fieldManager }, body: typed(resource, object) });
  }

  /** Fails with 409 unless the object's resourceVersion is the current one. */
  update<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    return this.write({ method: "PUT", path: pathOf(resource, object.metadata), body: typed(resource, object) });
  }

  /** Server-side apply: the only way for a Role with resourceNames to create. Unforced, it fails on another's field. */
  apply<T extends KubeObject>(
    resource: Resource<T>,
    object: T,
    { force = true, fieldManager = this.options.userAgent } = {},
  ): Promise<T> {
    return this.write({
      method: "PATCH",
      path: pathOf(resource, object.metadata),
      query: { fieldManager, force },
      contentType: "application/apply-patch+yaml",
      body: typed(resource, object),
    });
  }

  /** A merge patch. With `metadata.resourceVersion` in it, it is conditional. */
  patch<T>(resource: Resource<T>, key: ObjectKey, body: object, subresource?: string): Promise<T> {
    const path = pathOf(resource, key) + (subresource ? `/${subresource}` : "");
    return this.write({ method: "PATCH", path, contentType: "application/merge-patch+json", body });
  }

  /** Replaces the whole status, unless the object has changed since it was read. */
  replaceStatus<T extends KubeObject>(resource: Resource<T>, { metadata }: T, status: unknown): Promise<T> {
    return this.write({
      method: "PATCH",
      path: `${pathOf(resource, metadata)}/status`,
      contentType: "application/json-patch+json",
      body: [
        { op: "replace", path: "/metadata/resourceVersion", value: metadata.resourceVersion },
        { op: "add", path: "/status", value: status },
      ],
    });
  }

  /** Tells whether there was something to delete. */
  async delete(resource: Resource<unknown>, key: ObjectKey, options: DeleteOptions = {}): Promise<boolean> {
    const body = { propagationPolicy: "Background", ...options };
    const answer = await this.request({ method: "DELETE", path: pathOf(resource, key), body }).catch(ignoring(404));
    return answer !== undefined;
  }

  /** By default the server parses a body twice, to warn of unknown fields. We read no warnings, and states are large. */
  private write<T>(call: RequestOptions): Promise<T> {
    return this.request({ ...call, query: { ...call.query, fieldValidation: "Ignore" } });
  }
}

function typed<T>({ apiVersion, kind }: Resource<T>, object: T): T {
  return { ...object, apiVersion, kind };
}

function isWhole({ type, object }: WatchEvent<KubeObject | undefined>): boolean {
  if (typeof object?.metadata?.resourceVersion !== "string") return false;
  if (type === "BOOKMARK") return true;
  return ["ADDED", "MODIFIED", "DELETED"].includes(type) && typeof object.metadata.name === "string";
}
