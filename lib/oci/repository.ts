import { createHash } from "node:crypto";
import { z } from "zod";
import { parseOrUndefined } from "../core/json.ts";
import { type Answer, type Connection, checkNext, get, isLoopback } from "./http.ts";
import { DOCKER_HUB, type Location } from "./location.ts";
import type { Login } from "./logins.ts";

const token = z
  .string()
  .regex(/^[\x21-\x7e]+$/)
  .optional();
const tokenAnswer = z.object({ token: token.catch(undefined), access_token: token.catch(undefined) });

const refused = ({ status }: Answer): boolean => status === 401 || status === 403;

/** Reads from one repository. An error never quotes a body: the host is the user's choice, and the status is theirs to read. */
export class Repository {
  private origin: URL;
  private authorization?: string;

  constructor(
    private readonly location: Location,
    private readonly connection: Connection,
    private readonly logins: Login[],
  ) {
    this.origin = new URL(`https://${location.host === DOCKER_HUB ? "registry-1.docker.io" : location.host}`);
  }

  /** Content that is asked for by digest is checked against it. */
  async read(kind: "manifests" | "blobs", version: string, accept = "*/*"): Promise<Buffer> {
    const ask = (): Promise<Answer> => this.get(`/v2/${this.location.repository}/${kind}/${version}`, accept);
    let answer = await ask();
    const challenge =
      answer.status === 401 && answer.url.origin === this.origin.origin && answer.headers.get("www-authenticate");
    for (const login of challenge ? [...this.logins, undefined] : []) {
      this.authorization = await this.authorize(challenge || "", login);
      if (this.authorization) answer = await ask();
      if (!refused(answer)) break;
    }
    if (refused(answer)) {
      throw new Error(
        `${this.origin.host} refuses ${this.logins.length > 0 ? "the login in the pull secrets" : "access without a pull secret"}`,
      );
    }
    if (answer.status !== 200)
      throw new Error(
        `${answer.url.host} answers ${answer.status}${answer.status === 404 ? `: it has no ${version}` : ""}`,
      );
    const [algorithm = "", hex] = version.split(":");
    if (hex && createHash(algorithm).update(answer.body).digest("hex") !== hex)
      throw new Error(`the content of ${version} does not match its digest`);
    return answer.body;
  }

  private async get(path: string, accept: string): Promise<Answer> {
    const ask = (): Promise<Answer> => get(this.connection, new URL(path, this.origin), accept, this.authorization);
    try {
      return await ask();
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
      return ask();
    }
  }

  private async authorize(challenge: string, login: Login | undefined): Promise<string | undefined> {
    const basic = login && `Basic ${login}`;
    if (!/^bearer\s/i.test(challenge)) return basic;
    const parameter = (name: string): string | undefined =>
      new RegExp(`[\\s,]${name}="?([^",]+)`, "i").exec(challenge)?.[1];
    const realm = URL.parse(parameter("realm") ?? "");
    if (!realm) throw new Error(`${this.origin.host} asks for a token, but not where to get one`);
    const service = parameter("service");
    if (service) realm.searchParams.set("service", service);
    realm.searchParams.set("scope", `repository:${this.location.repository}:pull`);
    const answer = await get(this.connection, checkNext(this.origin, realm), "application/json", basic);
    if (refused(answer)) return undefined;
    const granted = tokenAnswer.safeParse(parseOrUndefined(answer.body.toString())).data;
    const bearer = granted?.token ?? granted?.access_token;
    if (!bearer) throw new Error(`${realm.host} answers ${answer.status} with no token`);
    return `Bearer ${bearer}`;
  }
}
