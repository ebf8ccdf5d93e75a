import { buffer } from "node:stream/consumers";
import { isLoopback } from "../kube/loopback.ts";
import { WHOLE_DIGEST } from "../workspace/inputs/image.ts";
import { challengesIn } from "./challenge.ts";
import { type Chunks, type OciContent, verified } from "./content.ts";
import {
  detailSuffix,
  type HttpOptions,
  type HttpRequest,
  type HttpResponse,
  registryRequest,
  requireSecure,
} from "./http.ts";
import { DOCKER_HUB, type ImageLocation } from "./location.ts";
import type { Login } from "./logins.ts";
import { type ImageStore, MANIFEST_TYPES } from "./manifest.ts";
import { authorize, isDenied } from "./token.ts";

export interface RegistryCredentials {
  actions: "pull" | "pull,push";
  /** Those for the image's own registry, or for another host that it has sent us to. */
  logins(otherHost?: string): Promise<Login[]> | Login[];
  /** What follows "refuses" in the error when there are logins, and when there are none. */
  wrong: string;
  absent: string;
}

const MAX_UPLOADS = 3;

function expectSuccess(answer: HttpResponse, what: string): void {
  if (answer.status >= 300)
    throw new Error(`${answer.url.host} answers ${answer.status} to ${what}${detailSuffix(answer)}`);
}

/** One repository of a registry. */
export class Repository implements ImageStore {
  readonly noun = "the registry's answer";
  private origin: URL;
  /** By origin. */
  private readonly authorizations = new Map<string, string>();

  constructor(
    private readonly location: ImageLocation,
    private readonly connection: HttpOptions,
    private readonly credentials: RegistryCredentials,
  ) {
    this.origin = new URL(`https://${location.host === DOCKER_HUB ? "registry-1.docker.io" : location.host}`);
  }

  async manifest(version: string): Promise<Buffer> {
    return buffer(await this.read("manifests", version, { headers: { accept: MANIFEST_TYPES } }));
  }

  /** By HEAD, which pull limits do not count. Undefined unless the answer says that it is a manifest, and which. */
  async digestOf(version: string): Promise<string | undefined> {
    const outgoing = { method: "HEAD", headers: { accept: MANIFEST_TYPES } };
    const { status, headers } = await this.request(`manifests/${version}`, outgoing);
    const [digest, type] = [headers.get("docker-content-digest") ?? "", headers.get("content-type")?.split(";")[0]];
    const valid = status === 200 && MANIFEST_TYPES.split(", ").includes(type ?? "") && WHOLE_DIGEST.test(digest);
    return valid ? digest : undefined;
  }

  blob(digest: string, limit?: number): Promise<Chunks> {
    return this.read("blobs", digest, { limit });
  }

  async putBlob(blob: OciContent): Promise<void> {
    for (let uploads = 1; ; uploads++) {
      if ((await this.request(`blobs/${blob.digest}`, { method: "HEAD" })).status === 200) return;
      const answer = await this.upload(blob);
      // The attempt that failed may have invalidated the upload's URL, or left a part of the blob there.
      const invalidated = answer.retried && [400, 404, 416].includes(answer.status);
      if (!invalidated || uploads === MAX_UPLOADS) return expectSuccess(answer, `the upload of ${blob.digest}`);
    }
  }

  async putManifest(version: string, body: OciContent): Promise<void> {
    expectSuccess(await this.request(`manifests/${version}`, { method: "PUT", body }), `the manifest for ${version}`);
  }

  private async upload(blob: OciContent): Promise<HttpResponse> {
    const started = await this.request("blobs/uploads/", { method: "POST" });
    expectSuccess(started, "the start of an upload");
    const location = started.headers.get("location");
    if (!location) throw new Error(`${started.url.host} does not say where to upload`);
    const target = requireSecure(started.url, new URL(location, started.url));
    target.search += `${target.search ? "&" : ""}digest=${blob.digest}`;
    return this.request(target, { method: "PUT", body: { ...blob, mediaType: "application/octet-stream" } });
  }

  private async read(kind: "manifests" | "blobs", version: string, outgoing: HttpRequest): Promise<Chunks> {
    const answer = await this.request(`${kind}/${version}`, outgoing);
    const { url, status, body } = answer;
    if (status !== 200)
      throw new Error(
        `${url.host} answers ${status}${status === 404 ? `: it has no ${version}` : ""}${detailSuffix(answer)}`,
      );
    return verified(version, body);
  }

  /**
   * Logs in whenever a host asks for it, since a token may expire between two requests. A refused HEAD is returned:
   * it has no body, so the request that follows it is the one to name the cause.
   */
  private async request(target: string | URL, outgoing: HttpRequest): Promise<HttpResponse> {
    const again = (): Promise<HttpResponse> => this.send(target, outgoing);
    let answer = await again();
    for (const asked = new Set<string>(); answer.status === 401 && !asked.has(answer.url.origin); ) {
      asked.add(answer.url.origin);
      answer = await this.logIn(answer, again);
    }
    if (!isDenied(answer) || outgoing.method === "HEAD") return answer;
    const { wrong, absent } = this.credentials;
    const logins = await this.loginsAt(answer.url);
    throw new Error(`${answer.url.host} refuses ${logins.length > 0 ? wrong : absent}${detailSuffix(answer)}`);
  }

  /** A host that a redirect leads to never sees the registry's login. */
  private async loginsAt({ origin, host }: URL): Promise<Login[]> {
    return this.credentials.logins(origin === this.origin.origin ? undefined : host);
  }

  /** Tries each scheme with each login, until the host that asked lets the request through. */
  private async logIn(asking: HttpResponse, again: () => Promise<HttpResponse>): Promise<HttpResponse> {
    const { url, headers } = asking;
    const { repository } = this.location;
    const logins = await this.loginsAt(url);
    // After a redirect the repository may have another name.
    const moved = !url.href.startsWith(`${this.origin}v2/${repository}/`);
    let [answer, cause]: [HttpResponse, string?] = [asking];
    for (const challenge of challengesIn(headers.get("www-authenticate") ?? "")) {
      const scope =
        (moved && challenge.parameters.get("scope")) || `repository:${repository}:${this.credentials.actions}`;
      for (const login of [...logins, undefined]) {
        const { authorization, detail } = await authorize(this.connection, url, challenge, scope, login);
        if (authorization) {
          this.authorizations.set(url.origin, authorization);
          answer = await again();
          if (!isDenied(answer) || answer.url.origin !== url.origin) return answer;
        }
        // The first login's error is more useful than that of the anonymous attempt.
        cause ??= authorization ? answer.detail : detail;
      }
    }
    return { ...answer, detail: cause ?? answer.detail };
  }

  private async send(target: string | URL, outgoing: HttpRequest): Promise<HttpResponse> {
    const send = (): Promise<HttpResponse> => {
      const url = new URL(target, `${this.origin}v2/${this.location.repository}/`);
      return registryRequest(this.connection, url, outgoing, this.authorizations);
    };
    try {
      return await send();
    } catch (error) {
      // As Docker does, fall back to plain HTTP on this machine, but never after a login or a certificate was seen.
      if (
        this.origin.protocol === "http:" ||
        !isLoopback(this.origin) ||
        this.authorizations.size > 0 ||
        /certificate|HTTPS|bytes|redirects/i.test(String(error))
      )
        throw error;
      this.origin = new URL(`http://${this.location.host}`);
      return send();
    }
  }
}
