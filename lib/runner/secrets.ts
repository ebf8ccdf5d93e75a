import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { MAIN_FILE, type RootFiles, VALUES_FILE } from "../core/inputs.ts";
import { parseExact } from "../core/json.ts";
import type { Secrets } from "./mask.ts";

function credentialsIn(directory: string): Record<string, string> {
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

/** Everything secret that this run was given. */
export function knownSecrets(
  files: RootFiles,
  credentials: string,
  env: NodeJS.ProcessEnv,
  secretEnv: string[],
): Secrets {
  const declared: Record<string, { sensitive?: boolean }> = JSON.parse(files[MAIN_FILE]).variable ?? {};
  const given = parseExact(files[VALUES_FILE]) as Record<string, unknown>;
  const fromEnv = Object.keys(env).filter((name) => secretEnv.includes(name) || name.startsWith("TF_TOKEN_"));
  return {
    named: { ...credentialsIn(credentials), ...Object.fromEntries(fromEnv.map((name) => [name, env[name] ?? ""])) },
    values: [
      ...Object.entries(given).flatMap(([name, value]) => (declared[name]?.sensitive ? [value] : [])),
      ...(typeof given.bootstrap_data === "string" ? [bootstrapText(given.bootstrap_data)] : []),
    ],
  };
}
