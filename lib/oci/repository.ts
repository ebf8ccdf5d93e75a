import { buffer } from "node:stream/consumers";
import { type Chunks, type Content, verified } from "./content.ts";
import { type Answer, type Connection, checkNext, isLoopback, type Question, request } from "./http.ts";
import { DOCKER_HUB, type Location } from "./location.ts";
import type { Login } from "./logins.ts";
import { MANIFEST_TYPES, type Store } from "./manifest.ts";
import { authorize, refused } from "./token.ts";

export interface Credentials {
  actions: "pull" | "pull,push";
  logins(): Promise<Login[]> | Login[];
  /** What a registry is said to refuse when there are logins, and when there are none. */
  wrong: string;
  absent: string;
}

function expectSuccess({ url, status }: Answer, what: string): void {
  if (status >= 300) throw new Error(`${url.host} answers ${status} to ${what}`);
}

/** One repository. An error never quotes a body: the host is the user's choice, and the status is theirs to read. */
export class Repository implements Store {
  readonly noun = "the registry's answer";
  private origin: URL;
  private authorization?: string;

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

  blob(digest: string, limit?: number): Promise<Chunks> {
    return this.read("blobs", digest, { limit });
  }

  async putBlob(blob: Content): Promise<void> {
    const { digest } = blob;
    if ((await this.ask(`blobs/${digest}`, { method: "HEAD" })).status === 200) return;
    const started = await this.ask("blobs/uploads/", { method: "POST" });
    expectSuccess(started, "the start of an upload");
    const location = started.headers.get("location");
    if (!location) throw new Error(`${started.url.host} does not say where to upload`);
    const target = checkNext(started.url, new URL(location, started.url));
    target.search += `${target.search ? "&" : ""}digest=${digest}`;
    const body = { ...blob, mediaType: "application/octet-stream" };
    expectSuccess(await this.ask(target, { method: "PUT", body }), `the upload of ${digest}`);
  }

  async putManifest(version: string, body: Content): Promise<void> {
    expectSuccess(await this.ask(`manifests/${version}`, { method: "PUT", body }), `the manifest for ${version}`);
  }

  private async read(kind: "manifests" | "blobs", version: string, question: Question): Promise<Chunks> {
    const { url, status, body } = await this.ask(`${kind}/${version}`, question);
    if (status !== 200)
      throw new Error(`${url.host} answers ${status}${status === 404 ? `: it has no ${version}` : ""}`);
    return verified(version, body);
  }

  /** Logs in whenever the registry asks for it, since a token may expire between two requests. */
  private async ask(target: string | URL, question: Question): Promise<Answer> {
    let answer = await this.send(target, question);
    if (!refused(answer)) return answer;
    const { actions, wrong, absent } = this.credentials;
    const logins = await this.credentials.logins();
    const challenge =
      answer.status === 401 && answer.url.origin === this.origin.origin && answer.headers.get("www-authenticate");
    const scope = `repository:${this.location.repository}:${actions}`;
    for (const login of challenge ? [...logins, undefined] : []) {
      this.authorization = await authorize(this.connection, this.origin, challenge || "", scope, login);
      if (this.authorization) answer = await this.send(target, question);
      if (!refused(answer)) return answer;
    }
    throw new Error(`${this.origin.host} refuses ${logins.length > 0 ? wrong : absent}`);
  }

  private async send(target: string | URL, question: Question): Promise<Answer> {
    const send = (): Promise<Answer> => {
      const url = new URL(target, `${this.origin}v2/${this.location.repository}/`);
      return request(
        this.connection,
        url,
        question,
        url.origin === this.origin.origin ? this.authorization : undefined,
      );
    };
    try {
      return await send();
    } catch (error) {
      // As Docker does, fall back to plain HTTP on this machine, but never after a login or a certificate was seen.
      if (
        this.origin.protocol === "http:" ||
        !isLoopback(this.origin) ||
        this.authorization ||
        /certificate|HTTPS|bytes|redirects/i.test(String(error))
      )
        throw error;
      this.origin = new URL(`http://${this.location.host}`);
      return send();
    }
  }
}
