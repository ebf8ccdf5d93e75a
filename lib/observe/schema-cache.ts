import { IMAGE_LABEL } from "../api/contract.ts";
import type { JobPolicy } from "../api/schemas/jobs.ts";
import type { Kube } from "../kube/client.ts";
import type { InspectOptions } from "../oci/inspect.ts";
import { changedConfig } from "../oci/inspect.ts";
import { isExtended } from "../oci/manifest.ts";
import { parseImage } from "../workspace/inputs/image.ts";
import type { ValueSchema } from "../workspace/inputs/schema.ts";
import { parseVariablesSchema } from "../workspace/inputs/schema.ts";
import type { ObservedSchema } from "../workspace/snapshot.ts";
import { pullLogins } from "./pull-secrets.ts";

/** How long an apply waits for the registry. */
export const SCHEMA_TIMEOUT = 5000;
/** How long a tag is taken to stay where it is, and a registry that has failed is left alone. */
export const SCHEMA_MAX_AGE = 30_000;
const KEEP_UNUSED = 3_600_000;

interface SchemaRequest {
  image: string;
  namespace: string;
  jobs: JobPolicy;
}

interface Entry {
  digest?: string;
  schema?: ValueSchema;
  expires: number;
  /** The objects to wake. Set while the registry is being asked. */
  waiting?: Set<string>;
}

/** Reads the images' schemas of variables in the background, so that no reconcile waits for a registry. */
export class SchemaCache {
  private readonly entries = new Map<string, Entry>();
  /** Called with the key of each object that was told to wait. */
  onRead: (key: string) => void = () => {};

  constructor(
    private readonly source: { kube: Kube; now(): number },
    private readonly registry: InspectOptions,
    private readonly onError: (image: string, error: unknown) => void,
  ) {}

  get(request: SchemaRequest, objectKey: string): ObservedSchema {
    const { image, namespace, jobs } = request;
    const names = (jobs.imagePullSecrets ?? []).map(({ name }) => name);
    // What was read with one namespace's logins is never shown to another.
    const key = JSON.stringify([image, names.length > 0 && namespace, names]);
    const entry = this.entries.getOrInsert(key, { expires: 0 });
    if (this.source.now() < entry.expires) return { is: "read", schema: entry.schema, expires: entry.expires };
    if (entry.waiting) entry.waiting.add(objectKey);
    else {
      entry.waiting = new Set([objectKey]);
      void this.refresh(key, entry, request);
    }
    return { is: "reading" };
  }

  private async refresh(key: string, entry: Entry, request: SchemaRequest): Promise<void> {
    const found = await this.read(entry, request).catch((error) => this.onError(request.image, error));
    const now = this.source.now();
    this.entries.set(key, { ...found, expires: now + SCHEMA_MAX_AGE });
    for (const [old, { expires, waiting }] of this.entries)
      if (!waiting && expires < now - KEEP_UNUSED) this.entries.delete(old);
    for (const objectKey of entry.waiting ?? []) this.onRead(objectKey);
  }

  private async read(
    { digest, schema }: Entry,
    { image, namespace, jobs }: SchemaRequest,
  ): Promise<Pick<Entry, "digest" | "schema">> {
    if (digest && parseImage(image).digest) return { digest, schema };
    const logins = await pullLogins(this.source.kube, namespace, jobs, image);
    const changed = await changedConfig(image, digest, { ...this.registry, logins, timeout: SCHEMA_TIMEOUT });
    if (!changed) return { digest, schema };
    const label = isExtended(changed.config) ? undefined : changed.config.config?.Labels?.[IMAGE_LABEL.variablesSchema];
    return { digest: changed.digest, schema: parseVariablesSchema(label) };
  }
}
