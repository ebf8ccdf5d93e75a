import { z } from "zod";
import { parseOrUndefined } from "../encoding/json.ts";
import type { Secret } from "../kube/builtin.ts";
import { canonicalHost, type ImageLocation, locateImage } from "./location.ts";

/** `user:password`, in base64. */
export type Login = string;
/** The user of a login whose password is a refresh token of OAuth 2. */
export const IDENTITY_TOKEN_USER = "<token>";

const entries = z.record(
  z.string(),
  z.object({ auth: z.string().optional(), username: z.string().optional(), password: z.string().optional() }),
);
const dockerConfig = z.union([z.object({ auths: entries }).transform(({ auths }) => auths), entries]);

/** The kubelet's rules: a `*` stands within one label of the host, and a path limits the entry to what is below it. */
function covers(key: string, { host, repository }: ImageLocation): boolean {
  const [pattern = "", ...path] = key
    .replace(/^https?:\/\//, "")
    .replace(/\/v[12]\/?$|\/$/, "")
    .split("/");
  const labels = canonicalHost(pattern)
    .split("*")
    .map((piece) => piece.replace(/[^\w]/g, "\\$&"));
  const below = path.length === 0 || `${repository}/`.startsWith(`${path.join("/")}/`);
  return below && labels.length <= 5 && new RegExp(`^${labels.join("[^.:]*")}$`).test(host);
}

/** The logins for an image in the text of a Docker config, the most specific first. A damaged config has none. */
export function loginsFor(image: string, config: string): Login[] {
  const location = locateImage(image);
  return Object.entries(dockerConfig.safeParse(parseOrUndefined(config.replace(/^\ufeff/, ""))).data ?? {})
    .filter(([key]) => covers(key, location))
    .sort(([a], [b]) => b.length - a.length)
    .flatMap(([, { auth, username, password }]) => {
      // Encoded afresh, since a line break in it would not pass in a header.
      const pair = auth ? Buffer.from(auth, "base64") : username && Buffer.from(`${username}:${password ?? ""}`);
      return pair ? pair.toString("base64") : [];
    });
}

/** The logins for an image in a pull secret. */
export function loginsInSecret(image: string, secret: Secret | undefined): Login[] {
  const encoded = secret?.data?.[".dockerconfigjson"] ?? secret?.data?.[".dockercfg"] ?? "";
  return loginsFor(image, Buffer.from(encoded, "base64").toString());
}
