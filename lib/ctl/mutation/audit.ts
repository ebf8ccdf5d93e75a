import { hostname } from "node:os";
import { type AuditReason, REPORTERS } from "../../catalog/events.ts";
import { printable, truncate } from "../../encoding/text.ts";
import type { Kube } from "../../kube/client.ts";
import { eventOf, events, referenceTo } from "../../kube/recorder.ts";
import { whoami } from "../../kube/reviews.ts";
import { shellWord } from "../../term/suggest.ts";
import { apiMessageOf } from "../errors.ts";
import type { NamedObject } from "../refs.ts";

interface AuditEntry {
  reason: AuditReason;
  command: string[];
  /** Why the rest was not written. */
  failure?: string;
}

const callers = new WeakMap<Kube, Promise<string | undefined>>();

/** The user's name as the API server knows it, asked for once. */
export function callerName(kube: Kube): Promise<string | undefined> {
  return callers.getOrInsertComputed(kube, () => whoami(kube).catch(() => undefined));
}

export function auditNote(user: string | undefined, { command, failure }: AuditEntry): string {
  const [program, ...words] = command;
  const line = truncate([program, ...words.map(shellWord)].join(" "), 500);
  return printable(
    `${user ?? "An unknown user"} ran: ${line}${failure ? ` (partial: ${truncate(failure, 300)})` : ""}`,
  );
}

/** Leaves an Event on each object that was written. The write stands either way, so a failure is only a warning. */
export async function recordAudit(kube: Kube, written: NamedObject[], entry: AuditEntry): Promise<string[]> {
  if (written.length === 0) return [];
  const note = auditNote(await callerName(kube), entry);
  const reporter = { controller: REPORTERS.ctl, instance: hostname(), action: entry.reason };
  const happening = { reason: entry.reason, type: entry.failure ? "Warning" : "Normal", note } as const;
  const refusals = new Set<string>();
  for (const { resource, object } of written)
    await kube
      .create(events, eventOf(reporter, referenceTo(resource, object), happening))
      .catch((error) => refusals.add(apiMessageOf(error)));
  return [...refusals].map((cause) => `The change is made, but its audit Event is not recorded: ${cause}`);
}
