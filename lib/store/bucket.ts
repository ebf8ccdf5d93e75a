import { S3Client } from "bun";
import { ofetch } from "ofetch";
import type { StateStore } from "../api/schemas/state-store.ts";
import { ownTurn } from "../io/turns.ts";

const TIMEOUT = 5000;
/** A transfer gets a further second for each so many bytes. */
const SLOWEST_BYTES_PER_SECOND = 256 * 1024;

/** A failure of the store, in words that name no credential. */
export class StoreError extends Error {}

/** A conditional write found that someone else had written. */
export class StoreConflict extends StoreError {}

export interface ListedFile {
  key: string;
  etag: string;
  modified: number;
}

/** The little of S3 that CAPTF needs. Keys are relative to the store's prefix. */
export interface Bucket {
  /** `bytes` is the size to expect. */
  get(key: string, bytes?: number): Promise<{ content: Buffer; etag: string } | undefined>;
  /** Returns the ETag. With `over`, it writes only over that ETag, or for null only where there is nothing. */
  put(key: string, content: Buffer, over?: string | null): Promise<string>;
  delete(key: string): Promise<void>;
  list(prefix: string): Promise<ListedFile[]>;
}

export interface BucketCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** The message of an S3 error can quote the signed request, so only its code is shown. */
const HINTS: Record<string, string> = {
  AccessDenied: "the credentials are not allowed that",
  InvalidAccessKeyId: "the access key is unknown",
  SignatureDoesNotMatch: "the secret key is wrong",
  ExpiredToken: "the session token has expired",
  NoSuchBucket: "the bucket does not exist",
  PermanentRedirect: "the bucket is in another region",
  AuthorizationQueryParametersError: "the bucket is in another region",
  QuotaExceeded: "the bucket is full",
  XMinioAdminBucketQuotaExceeded: "the bucket is full",
  XMinioStorageFull: "the bucket is full",
};

/** A copy's name is left out, so that a repeated failure has the same message. */
const placeOf = (key: string): string => key.replace(/^(.*\/)[^/]*\.age$/, "a copy in $1");

function refusal(doing: string, code: string): StoreError {
  return new StoreError(
    `cannot ${doing}: ${Object.hasOwn(HINTS, code) ? HINTS[code] : "the server refused"} (${code})`,
  );
}

const unanswered = (doing: string, server: string): StoreError =>
  new StoreError(`cannot ${doing}: ${server} does not answer`);

/** Bun's client signs the requests. It can make neither a conditional write nor one with a deadline, so it sends only the lists. */
export class S3Bucket implements Bucket {
  private readonly client: S3Client;
  private readonly prefix: string;
  private readonly endpoint: string;

  constructor({ bucket, prefix = "", region = "us-east-1", endpoint }: StateStore["spec"], login: BucketCredentials) {
    this.prefix = prefix && `${prefix.replace(/\/$/, "")}/`;
    this.endpoint = endpoint?.replace(/\/$/, "") ?? `https://s3.${region}.amazonaws.com`;
    this.client = new S3Client({ ...login, bucket, region, endpoint: this.endpoint });
  }

  async get(key: string, bytes = 0): Promise<{ content: Buffer; etag: string } | undefined> {
    const { code, ...found } = await this.send("GET", key, { bytes });
    if (code && code !== "NoSuchKey") throw refusal(`read ${placeOf(key)}`, code);
    return code ? undefined : found;
  }

  async put(key: string, body: Buffer, over?: string | null): Promise<string> {
    const headers: Record<string, string> =
      over === undefined ? {} : { [over ? "if-match" : "if-none-match"]: over ?? "*" };
    const { code, etag } = await this.send("PUT", key, { body, bytes: body.length, headers });
    if (["PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"].includes(code ?? ""))
      throw new StoreConflict(`cannot write ${key}: someone else has written it`);
    if (code) throw refusal(`write ${placeOf(key)}`, code);
    return etag;
  }

  async delete(key: string): Promise<void> {
    const { code } = await this.send("DELETE", key, { bytes: 0 });
    if (code && code !== "NoSuchKey") throw refusal(`delete ${placeOf(key)}`, code);
  }

  async list(prefix: string): Promise<ListedFile[]> {
    const files: ListedFile[] = [];
    for (let continuationToken: string | undefined; ; ) {
      const late = AbortSignal.timeout(TIMEOUT);
      const page = await Promise.race([
        this.client.list({ prefix: this.prefix + prefix, continuationToken }),
        new Promise<never>((_, reject) => late.addEventListener("abort", () => reject(late.reason))),
      ]).catch(({ name, code }) => {
        const answered = name === "S3Error" && !/^(Connection|FailedToOpen|E[A-Z]+$)/.test(code);
        throw answered ? refusal(`list ${prefix}`, code) : unanswered(`list ${prefix}`, this.endpoint);
      });
      for (const { key, eTag = "", lastModified = "" } of page.contents ?? [])
        files.push({ key: key.slice(this.prefix.length), etag: eTag, modified: Date.parse(lastModified) });
      continuationToken = page.nextContinuationToken;
      if (!page.isTruncated || !continuationToken) return files;
    }
  }

  /** `code` is that of a refusal. */
  private async send(
    method: "GET" | "PUT" | "DELETE",
    key: string,
    { bytes, ...options }: { bytes: number; body?: Buffer; headers?: Record<string, string> },
  ): Promise<{ content: Buffer; etag: string; code?: string }> {
    const url = this.client.presign(this.prefix + key, { method, expiresIn: 900 });
    const signal = AbortSignal.timeout(TIMEOUT + Math.ceil((1000 * bytes) / SLOWEST_BYTES_PER_SECOND));
    const request = { ...options, method, signal, retry: 0, ignoreResponseError: true, redirect: "manual" } as const;
    // The library's error has the signed URL.
    const response = await ofetch.raw(url, { ...request, responseType: "arrayBuffer" }).catch(({ cause }) => {
      const doing = `${{ GET: "read", PUT: "write", DELETE: "delete" }[method]} ${placeOf(key)}`;
      throw /CERT/.test(cause?.code)
        ? new StoreError(`cannot ${doing}: ${cause.code}`)
        : unanswered(doing, this.endpoint);
    });
    await ownTurn();
    const content = Buffer.from(response._data ?? new ArrayBuffer(0));
    const etag = response.headers.get("etag") ?? "";
    if (response.ok) return { content, etag };
    return { content, etag, code: /<Code>(\w{1,64})</.exec(content.toString())?.[1] ?? `HTTP ${response.status}` };
  }
}
