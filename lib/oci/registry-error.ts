import { text } from "node:stream/consumers";
import { z } from "zod";
import { parseOrUndefined } from "../encoding/json.ts";
import { printable, truncate } from "../encoding/text.ts";
import type { Chunks } from "./content.ts";

const MAX_SHOWN_BYTES = 300;

const entry = z.object({ code: z.string().regex(/^[A-Z][A-Z_]{1,39}$/), message: z.string().catch("") });
const errorBody = z.object({ errors: z.tuple([entry], z.unknown()) });

/** The credential in an Authorization header, and the password within a Basic one. */
function secretsIn(authorization = ""): string[] {
  const [scheme, credential = ""] = authorization.split(" ");
  const password =
    scheme === "Basic"
      ? Buffer.from(credential, "base64")
          .toString()
          .replace(/^[^:]*:/, "")
      : "";
  return [credential, password].filter(Boolean);
}

/**
 * The code and message of a registry's first error, in the form of the distribution specification. Nothing else of a
 * body is ever shown: a tenant chooses the host, and reads the status.
 */
export async function registryErrorIn(body: Chunks, authorization: string | undefined): Promise<string | undefined> {
  const [first] = errorBody.safeParse(parseOrUndefined(await text(body).catch(() => ""))).data?.errors ?? [];
  if (!first) return undefined;
  const message = secretsIn(authorization).reduce((rest, secret) => rest.replaceAll(secret, "***"), first.message);
  return truncate(printable([first.code, message.trim()].filter(Boolean).join(": ")), MAX_SHOWN_BYTES);
}
