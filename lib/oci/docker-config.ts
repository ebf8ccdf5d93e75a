import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { parseOrUndefined } from "../encoding/json.ts";
import { canonicalHost, DOCKER_HUB, locateImage } from "./location.ts";
import { IDENTITY_TOKEN_USER, type Login, loginsFor } from "./logins.ts";
import { type RegistryCredentials, Repository } from "./repository.ts";

export interface DockerOptions {
  /** Roots to trust beside the usual ones. */
  ca?: string;
  signal?: AbortSignal;
  /** Where DOCKER_CONFIG and the helpers' PATH are read from. */
  env?: NodeJS.ProcessEnv;
}

const HELPER_TIMEOUT = 120_000;

const dockerConfig = z.object({
  auths: z.record(z.string(), z.object({ identitytoken: z.string().optional() })).nullish(),
  credHelpers: z.record(z.string(), z.string()).nullish(),
  credsStore: z.string().nullish(),
});
const helperAnswer = z.object({ Username: z.string(), Secret: z.string() });

const loginOf = (user: string, secret: string): Login => Buffer.from(`${user}:${secret}`).toString("base64");

function forHost<T>(table: Record<string, T> | null | undefined, host: string): T | undefined {
  const hostOf = (key: string): string => canonicalHost(key.replace(/^https?:\/\/|\/.*/g, ""));
  return Object.entries(table ?? {}).find(([key]) => hostOf(key) === host)?.[1];
}

/** What a helper prints may hold a secret, so no error quotes it. */
async function askHelper(helper: string, host: string, { env = process.env, signal }: DockerOptions): Promise<Login[]> {
  const name = `docker-credential-${helper}`;
  const program = Bun.which(name, { PATH: env.PATH });
  if (!program) throw new Error(`Docker's config.json names the helper ${name}, which is not on PATH`);
  const stdin = Buffer.from(host === DOCKER_HUB ? "https://index.docker.io/v1/" : host);
  const child = Bun.spawn([program, "get"], { env, stdin, stderr: "ignore", signal, timeout: HELPER_TIMEOUT });
  const [output, code] = await Promise.all([child.stdout.text(), child.exited]);
  if (code !== 0 && output.includes("credentials not found")) return [];
  const { data } = helperAnswer.safeParse(parseOrUndefined(output));
  if (code !== 0 || !data) throw new Error(`${name} gave no login for ${host} (exit code ${code})`);
  return data.Secret ? [loginOf(data.Username, data.Secret)] : [];
}

/** The user's own logins for an image: that of a credential helper first, then those in Docker's config.json. */
export async function dockerLogins(image: string, access: DockerOptions = {}): Promise<Login[]> {
  const { env = process.env } = access;
  const file = join(env.DOCKER_CONFIG || join(homedir(), ".docker"), "config.json");
  const text = existsSync(file) ? readFileSync(file, "utf8").trim() : "";
  const { data } = dockerConfig.safeParse(parseOrUndefined(text || "{}"));
  if (!data) throw new Error(`${file} is not a Docker configuration`);
  const { host } = locateImage(image);
  const helper = forHost(data.credHelpers, host) ?? data.credsStore;
  const token = forHost(data.auths, host)?.identitytoken;
  return [
    ...(helper ? await askHelper(helper, host, access) : []),
    ...(token ? [loginOf(IDENTITY_TOKEN_USER, token)] : loginsFor(image, text)),
  ];
}

/** A repository as the user at this machine may use it. Helpers run only if the registry asks for a login. */
export function openRepository(
  image: string,
  actions: RegistryCredentials["actions"],
  access: DockerOptions,
): Repository {
  const location = locateImage(image);
  const found = new Map<string, Promise<Login[]>>();
  return new Repository(location, access, {
    actions,
    logins: (otherHost) =>
      found.getOrInsertComputed(otherHost ? `${otherHost}/${location.repository}` : image, (name) =>
        dockerLogins(name, access),
      ),
    wrong: `your Docker login the right to ${actions === "pull" ? "pull" : "push"}`,
    absent: "access without a login; add one with docker login or crane auth login",
  });
}
