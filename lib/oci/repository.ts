import { buffer } from "node:stream/consumers";
import { isLoopback } from "../kube/loopback.ts";
import { WHOLE_DIGEST } from "../workspace/inputs/image.ts";
import { challengesIn } from "./challenge.ts";
import { type Chunks, type Content, verified } from "./content.ts";
import { type Answer, type Connection, causeOf, checkNext, type Question, request } from "./http.ts";
import { DOCKER_HUB, type Location } from "./location.ts";
import type { Login } from "./logins.ts";
import { MANIFEST_TYPES, type Store } from "./manifest.ts";
import { authorize, refused } from "./token.ts";

export interface Credentials {
  actions: "pull" | "pull,push";
  /** Those for the image's own registry, or for another host that it has sent us to. */
  logins(otherHost?: string): Promise<Login[]> | Login[];
  /** What a registry is said to refuse when there are logins, and when there are none. */
  wrong: string;
  absent: string;
}

const MAX_UPLOADS = 3;

function expectSuccess(answer: Answer, what: string): void {
  if (answer.status >= 300) throw new Error(`${answer.url.host} answers ${answer.status} to ${what}${causeOf(answer)}`);
}

/** One repository of a registry. */
export class Repository implements Store {
  readonly noun = "the registry's answer";
  private origin: URL;
  /** By origin. */
  private readonly authorizations = new Map<string, string>();

  constructor(
    private readonly location: Location,
    private readonly connection: Connection,
    private readonly credentials: Credentials,
  ) {
    this.origin = new URL(`https://${location.host === DOCKER_HUB ? "registry-1.docker.io" : location.host}`);
  }

  async manifest(version: string): Promise<Buffer> {
    return buffer(await this.read("manifests", version, { headers: { accept: MANIFEST_TYPES } }));
  }

  /** By HEAD, which pull limits do not count. Undefined unless the answer says that it is a manifest, and which. */
  async digestOf(version: string): Promise<string | undefined> {
    const question = { method: "HEAD", headers: { accept: MANIFEST_TYPES } };
    const { status, headers } = await this.ask(`manifests/${version}`, question);
    const [digest, type] = [headers.get("docker-content-digest") ?? "", headers.get("content-type")?.split(";")[0]];
    const sound = status === 200 && MANIFEST_TYPES.split(", ").includes(type ?? "") && WHOLE_DIGEST.test(digest);
    return sound ? digest : undefined;
  }

  blob(digest: string, limit?: number): Promise<Chunks> {
    return this.read("blobs", digest, { limit });
  }

  async putBlob(blob: Content): Promise<void> {
    for (let uploads = 1; ; uploads++) {
      if ((await this.ask(`blobs/${blob.digest}`, { method: "HEAD" })).status === 200) return;
      const answer = await this.upload(blob);
      // The attempt that failed may have used up the upload's address, or left a part of the blob there.
      const spoilt = answer.retried && [400, 404, 416].includes(answer.status);
      if (!spoilt || uploads === MAX_UPLOADS) return expectSuccess(answer, `the upload of ${blob.digest}`);
    }
  }

  async putManifest(version: string, body: Content): Promise<void> {
    expectSuccess(await this.ask(`manifests/${version}`, { method: "PUT", body }), `the manifest for ${version}`);
  }

  private async upload(blob: Content): Promise<Answer> {
    const started = await this.ask("blobs/uploads/", { method: "POST" });
    expectSuccess(started, "the start of an upload");
    const location = started.headers.get("location");
    if (!location) throw new Error(`${started.url.host} does not say where to upload`);
    const target = checkNext(started.url, new URL(location, started.url));
    target.search += `${target.search ? "&" : ""}digest=${blob.digest}`;
    return this.ask(target, { method: "PUT", body: { ...blob, mediaType: "application/octet-stream" } });
  }

  private async read(kind: "manifests" | "blobs", version: string, question: Question): Promise<Chunks> {
    const answer = await this.ask(`${kind}/${version}`, question);
    const { url, status, body } = answer;
    if (status !== 200)
      throw new Error(
        `${url.host} answers ${status}${status === 404 ? `: it has no ${version}` : ""}${causeOf(answer)}`,
      );
    return verified(version, body);
  }

  /**
   * Logs in whenever a host asks for it, since a token may expire between two requests. A refused HEAD is returned:
   * it has no body, so the request that follows it is the one to name the cause.
   */
  private async ask(target: string | URL, question: Question): Promise<Answer> {
    const again = (): Promise<Answer> => this.send(target, question);
    let answer = await again();
    for (const asked = new Set<string>(); answer.status === 401 && !asked.has(answer.url.origin); ) {
      asked.add(answer.url.origin);
      answer = await this.logIn(answer, again);
    }
    if (!refused(answer) || question.method === "HEAD") return answer;
    const { wrong, absent } = this.credentials;
    const logins = await this.loginsAt(answer.url);
    throw new Error(`${answer.url.host} refuses ${logins.length > 0 ? wrong : absent}${causeOf(answer)}`);
  }

  /** A host that a redirect leads to never sees the registry's login. */
  private async loginsAt({ origin, host }: URL): Promise<Login[]> {
    return this.credentials.logins(origin === this.origin.origin ? undefined : host);
  }

  /** Tries each scheme with each login, until the host that asked lets the request through. */
  private async logIn(asking: Answer, again: () => Promise<Answer>): Promise<Answer> {
    const { url, headers } = asking;
    const { repository } = this.location;
    const logins = await this.loginsAt(url);
    // After a redirect the repository may have another name.
    const moved = !url.href.startsWith(`${this.origin}v2/${repository}/`);
    let [answer, cause]: [Answer, string?] = [asking];
    for (const challenge of challengesIn(headers.get("www-authenticate") ?? "")) {
      const scope =
        (moved && challenge.parameters.get("scope")) || `repository:${repository}:${this.credentials.actions}`;
      for (const login of [...logins, undefined]) {
        const { authorization, complaint } = await authorize(this.connection, url, challenge, scope, login);
        if (authorization) {
          this.authorizations.set(url.origin, authorization);
          answer = await again();
          if (!refused(answer) || answer.url.origin !== url.origin) return answer;
        }
        // Why the first login failed says more than why the last resort did.
        cause ??= authorization ? answer.complaint : complaint;
      }
    }
    return { ...answer, complaint: cause ?? answer.complaint };
  }

  private async send(target: string | URL, question: Question): Promise<Answer> {
    const send = (): Promise<Answer> => {
      const url = new URL(target, `${this.origin}v2/${this.location.repository}/`);
      return request(this.connection, url, question, this.authorizations);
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
