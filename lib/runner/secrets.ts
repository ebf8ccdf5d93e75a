import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { secretValues } from "../workspace/inputs/secrets.ts";
import type { JobConfig } from "./job-config.ts";
import type { KnownSecrets } from "./mask.ts";

export function readCredentials(directory: string): Record<string, string> {
  if (!existsSync(directory)) return {};
  const files = readdirSync(directory).filter((name) => statSync(join(directory, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(directory, name), "utf8")]));
}

function bootstrapText(encoded: string): string {
  const bytes = Buffer.from(encoded, "base64");
  try {
    return gunzipSync(bytes, { maxOutputLength: 16 * 1024 * 1024 }).toString();
  } catch {
    return bytes.toString();
  }
}

function valuesOf(sensitive: Record<string, unknown>): unknown[] {
  const { bootstrap_data: bootstrap } = sensitive;
  return [...Object.values(sensitive), ...(typeof bootstrap === "string" ? [bootstrapText(bootstrap)] : [])];
}

/** Everything secret that this run was given. */
export function knownSecrets(
  { request, files, baselines, formerSecrets }: JobConfig,
  env: NodeJS.ProcessEnv,
  credentials: Record<string, string> = {},
): KnownSecrets {
  const former = [formerSecrets ?? {}, ...baselines.map(({ bootstrap_data }) => ({ bootstrap_data }))];
  const fromEnv = Object.keys(env).filter((name) => request.secretEnv.includes(name) || name.startsWith("TF_TOKEN_"));
  return {
    named: { ...credentials, ...Object.fromEntries(fromEnv.map((name) => [name, env[name] ?? ""])) },
    values: [files ? secretValues(files) : {}, ...former].flatMap(valuesOf),
  };
}
