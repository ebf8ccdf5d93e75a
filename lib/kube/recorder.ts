import { sleep } from "./backoff.ts";
import type { Kube } from "./client.ts";
import { type KubeObject, microTime, type Resource } from "./resource.ts";

interface ObjectReference {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
  uid?: string;
}

interface EventDetails {
  reason: string;
  type: "Normal" | "Warning";
  note: string;
}

interface EventReporter {
  controller: string;
  instance: string;
  action: string;
}

export const events: Resource<KubeObject> = { apiVersion: "events.k8s.io/v1", kind: "Event", plural: "events" };
const NOTE_BYTES = 1024;
/** A fault that hits every object of a large fleet gives a few Warnings for each. */
export const MAX_UNSENT_EVENTS = { Normal: 10_000, Warning: 50_000 };
/** Enough to keep up with the reconciles of a large rollout, whose Events would otherwise pile up. */
export const EVENT_SENDERS = 16;

export function referenceTo({ apiVersion, kind }: Resource<unknown>, { metadata }: KubeObject): ObjectReference {
  return { apiVersion, kind, name: metadata.name, namespace: metadata.namespace, uid: metadata.uid };
}

function fit(note: string): string {
  const { read } = new TextEncoder().encodeInto(note, new Uint8Array(NOTE_BYTES));
  return note.slice(0, read);
}

export function eventOf(
  reporter: EventReporter,
  regarding: ObjectReference,
  { reason, type, note }: EventDetails,
  related?: ObjectReference,
  time = Date.now(),
): KubeObject {
  const stem = regarding.name.slice(0, 200).replace(/[.-]+$/, "");
  const event = {
    // The name sorts by time, and the server wants the Events of cluster-scoped objects in `default`.
    metadata: { name: `${stem}.${Bun.randomUUIDv7("hex", time)}`, namespace: regarding.namespace ?? "default" },
    eventTime: microTime(time),
    reportingController: reporter.controller,
    reportingInstance: reporter.instance.slice(0, 128),
    action: reporter.action,
    regarding,
    related,
    reason,
    type,
    note: fit(note),
  };
  return event;
}

/** An Event is made from this only when it is sent, since it takes more memory. */
type UnsentEvent = [
  regarding: ObjectReference,
  details: EventDetails,
  related: ObjectReference | undefined,
  time: number,
];

/**
 * Sends Events in the background. Recording never waits and never throws; an Event that cannot be sent is dropped. Warnings
 * have a backlog of their own and go first, so that the Normal Events of a large rollout neither delay nor displace one.
 */
export class Recorder {
  private readonly backlogs: Record<EventDetails["type"], UnsentEvent[]> = { Warning: [], Normal: [] };
  private readonly senders = new Set<Promise<void>>();

  constructor(
    private readonly kube: Kube,
    private readonly reporter: EventReporter,
    private readonly onError: (error: unknown) => void,
  ) {}

  record(regarding: ObjectReference, details: EventDetails, related?: ObjectReference): void {
    const backlog = this.backlogs[details.type];
    if (backlog.length >= MAX_UNSENT_EVENTS[details.type]) return;
    backlog.push([regarding, details, related, Date.now()]);
    if (this.senders.size < EVENT_SENDERS) {
      const sender = this.send().finally(() => this.senders.delete(sender));
      this.senders.add(sender);
    }
  }

  /** Waits for what is left to be sent, but no longer than the given time. */
  async flush(milliseconds: number): Promise<void> {
    const done = new AbortController();
    void Promise.all(this.senders).then(() => done.abort());
    await sleep(milliseconds, done.signal);
  }

  private async send(): Promise<void> {
    const next = (): UnsentEvent | undefined => this.backlogs.Warning.shift() ?? this.backlogs.Normal.shift();
    for (let event = next(); event; event = next()) {
      await this.kube.create(events, eventOf(this.reporter, ...event)).catch(this.onError);
    }
  }
}
