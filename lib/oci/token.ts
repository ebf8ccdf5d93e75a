import { text } from "node:stream/consumers";
import { z } from "zod";
import { parseOrUndefined } from "../encoding/json.ts";
import type { Challenge } from "./challenge.ts";
import { contentInMemory } from "./content.ts";
import { detailSuffix, type HttpOptions, type HttpResponse, registryRequest, requireSecure } from "./http.ts";
import { IDENTITY_TOKEN_USER, type Login } from "./logins.ts";

const token = z
  .string()
  .regex(/^[\x21-\x7e]+$/)
  .optional();
const tokenAnswer = z.object({ token: token.catch(undefined), access_token: token.catch(undefined) });

export const isDenied = ({ status }: HttpResponse): boolean => status === 401 || status === 403;

/** An identity token is exchanged through OAuth 2, and any other login is sent as Basic authentication. */
function askForToken(
  connection: HttpOptions,
  realm: URL,
  query: Record<string, string>,
  login?: Login,
): Promise<HttpResponse> {
  const accept = "application/json";
  const [user, ...secret] = Buffer.from(login ?? "", "base64")
    .toString()
    .split(":");
  if (user === IDENTITY_TOKEN_USER) {
    const form = { ...query, grant_type: "refresh_token", client_id: "captf", refresh_token: secret.join(":") };
    const body = contentInMemory("application/x-www-form-urlencoded", Buffer.from(`${new URLSearchParams(form)}`));
    return registryRequest(connection, realm, { method: "POST", headers: { accept }, body });
  }
  for (const [name, value] of Object.entries(query)) realm.searchParams.set(name, value);
  return registryRequest(
    connection,
    realm,
    { headers: { accept } },
    new Map(login ? [[realm.origin, `Basic ${login}`]] : []),
  );
}

/** The Authorization header that answers a registry's challenge, unless the login is refused on the way. */
export async function authorize(
  connection: HttpOptions,
  registry: URL,
  { scheme, parameters }: Challenge,
  scope: string,
  login: Login | undefined,
): Promise<{ authorization?: string; detail?: string }> {
  if (scheme === "basic") return { authorization: login && `Basic ${login}` };
  const realm = URL.parse(parameters.get("realm") ?? "");
  if (!realm) throw new Error(`${registry.host} asks for a token, but not where to get one`);
  const service = parameters.get("service");
  const answer = await askForToken(
    connection,
    requireSecure(registry, realm),
    { ...(service && { service }), scope },
    login,
  );
  if (isDenied(answer)) return { detail: answer.detail };
  const granted = tokenAnswer.safeParse(parseOrUndefined(await text(answer.body))).data;
  const bearer = granted?.token ?? granted?.access_token;
  if (!bearer) throw new Error(`${realm.host} answers ${answer.status} with no token${detailSuffix(answer)}`);
  return { authorization: `Bearer ${bearer}` };
}
