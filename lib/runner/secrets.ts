import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parseExact } from "../encoding/json.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import { secretValues } from "../workspace/inputs/secrets.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { FORMER_SECRETS_FILE } from "../workspace/run/request.ts";
import type { KnownSecrets } from "./mask.ts";
import { readBaselines } from "./working-directory.ts";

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

function valuesOf(sensitive: Record<string, unknown>): unknown[] {
  const { bootstrap_data: bootstrap } = sensitive;
  return [...Object.values(sensitive), ...(typeof bootstrap === "string" ? [bootstrapText(bootstrap)] : [])];
}

/** Null when there are some, and they did not fit the Job's Secret. */
export function readFormerSecrets(config: string): Record<string, unknown> | null {
  const file = join(config, FORMER_SECRETS_FILE);
  return existsSync(file) ? (parseExact(readFileSync(file, "utf8")) as Record<string, unknown> | null) : {};
}

/** Everything secret that this run was given. */
export function knownSecrets(
  files: RootFiles | undefined,
  { credentials, config }: Pick<RunnerPaths, "credentials" | "config">,
  env: NodeJS.ProcessEnv,
  secretEnv: string[],
): KnownSecrets {
  const former = [
    readFormerSecrets(config) ?? {},
    ...readBaselines(config).map(({ bootstrap_data }) => ({ bootstrap_data })),
  ];
  const fromEnv = Object.keys(env).filter((name) => secretEnv.includes(name) || name.startsWith("TF_TOKEN_"));
  return {
    named: { ...credentialsIn(credentials), ...Object.fromEntries(fromEnv.map((name) => [name, env[name] ?? ""])) },
    values: [files ? secretValues(files) : {}, ...former].flatMap(valuesOf),
  };
}
