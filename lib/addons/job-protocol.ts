import { gunzipSync, gzipSync } from "node:zlib";
import { z } from "zod";
import type { AddonCommand } from "../api/addons.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import type { ObjectKey } from "../kube/resource.ts";
import { applyResult } from "./model/record.ts";

/** The keys of a command's own Secret. The runner adds the result, which would not fit a termination message. */
export const JOB_FILES = { request: "request.json", kubeconfig: "kubeconfig", result: "result" } as const;

export interface CommandRequest {
  version: 1;
  secret: ObjectKey;
  action: "apply" | "remove";
  command: AddonCommand;
  /** The sensitive values in the command. */
  secrets?: unknown[];
  images: { name: string; image: string }[];
  timeout: number;
}

const commandResult = z.object({ error: z.string().max(8000).optional(), made: applyResult.optional() });
export type CommandResult = z.infer<typeof commandResult>;

const MAX_UNPACKED_BYTES = 8 * 1024 * 1024;

export function packJson(value: unknown): string {
  return gzipSync(JSON.stringify(value)).toString("base64");
}

/** Undefined unless the text is `packJson` of a value that matches the schema. */
export function unpackJson<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    const json = gunzipSync(Buffer.from(text, "base64"), { maxOutputLength: MAX_UNPACKED_BYTES }).toString();
    return schema.safeParse(parseOrUndefined(json)).data;
  } catch {
    return undefined;
  }
}

/** The command can write the result too, so it is checked like any input. */
export function readCommandResult(text: string): CommandResult {
  return unpackJson(commandResult, text) ?? { error: "the Job's result cannot be read" };
}
