import { join } from "node:path";
import { parseExact, parseOrUndefined } from "../encoding/json.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import { MAIN_FILE, VALUES_FILE } from "../workspace/inputs/render.ts";
import type { RunRequest } from "../workspace/run/request.ts";
import { BASELINES_FILE, FORMER_SECRETS_FILE, REQUEST_FILE, runRequest } from "../workspace/run/request.ts";
import type { RunnerHost } from "./host.ts";

type Values = Record<string, unknown>;

/** What the manager has put into the Job's Secret. */
export interface JobConfig {
  request: RunRequest;
  /** A restore has none. */
  files?: RootFiles;
  /** See BASELINES_FILE. */
  baselines: Values[];
  /** Null when there are some, and they did not fit the Secret. */
  formerSecrets: Values | null;
}

export function readJobConfig(host: RunnerHost, directory: string): JobConfig {
  const text = (name: string): string => host.read(join(directory, name)).toString();
  const optional = <T>(name: string, absent: T): T =>
    host.exists(join(directory, name)) ? (parseExact(text(name)) as T) : absent;
  const { data: request } = runRequest.safeParse(parseOrUndefined(text(REQUEST_FILE)));
  if (!request)
    throw new Error(
      `${join(directory, REQUEST_FILE)} is not a request that this runner knows; give the manager its own image as --runner-image`,
    );
  return {
    request,
    files: request.op === "restore" ? undefined : { [MAIN_FILE]: text(MAIN_FILE), [VALUES_FILE]: text(VALUES_FILE) },
    baselines: optional(BASELINES_FILE, []),
    formerSecrets: optional(FORMER_SECRETS_FILE, {}),
  };
}
