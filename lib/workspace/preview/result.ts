import { z } from "zod";
import { PLAIN_OUTPUT } from "../../api/contract.ts";
import { MAX_PREVIEW_TEXT_BYTES } from "../../api/schemas/preview.ts";
import { truncate } from "../../encoding/text.ts";
import type { Plan } from "../plan/changes.ts";
import { hasUnknown } from "../plan/changes.ts";
import { destructiveFirst } from "../plan/text.ts";

/** The key of the result's Secret. */
export const PREVIEW_RESULT_KEY = "result";

/** What a preview's runner reports beyond the termination message. The module can write it too, so it is checked. */
export const previewResult = z.object({
  text: z.string().transform((text) => truncate(text, MAX_PREVIEW_TEXT_BYTES)),
  /** The outputs that other objects read, if the plan changes any, or `unknown` if only the apply can tell them. */
  outputs: z.union([z.literal("unknown"), z.record(z.string(), z.unknown())]).optional(),
});

export type PreviewResult = z.infer<typeof previewResult>;

/** The values that the named outputs will have, with the runner's own output, which says what is sensitive in them. */
export function plannedOutputs({ output_changes }: Plan, names: string[]): PreviewResult["outputs"] {
  const changes = names.flatMap((name) => output_changes?.[name] ?? []);
  if (changes.some(({ after_unknown }) => hasUnknown(after_unknown))) return "unknown";
  if (changes.every(({ actions }) => actions[0] === "no-op")) return undefined;
  return Object.fromEntries([...names, PLAIN_OUTPUT].map((name) => [name, output_changes?.[name]?.after]));
}

/** The text must be masked already. What is cut is the least destructive. */
export function previewText(text: string): string {
  const ordered = destructiveFirst(text).join("\n");
  const cut = `\n[Cut here: the whole plan has ${Buffer.byteLength(ordered)} bytes, and is in the Job's log.]`;
  if (Buffer.byteLength(ordered) <= MAX_PREVIEW_TEXT_BYTES) return ordered;
  return truncate(ordered, MAX_PREVIEW_TEXT_BYTES - cut.length) + cut;
}
