import { hanging, paint, type Style, table } from "../../term/layout.ts";

export interface HistoryEntry {
  time: string;
  /** `manager`, `runner`, `ctl`, or the name of another reporter. */
  source: string;
  type: string;
  reason: string;
  message: string;
  job?: string;
}

/** Times are UTC, under a line for each day. */
export function historyView({ object, events }: { object: string; events: HistoryEntry[] }, style: Style): string[] {
  if (events.length === 0)
    return hanging(style, "", `No Events of ${object}. The API server keeps them for an hour by default.`);
  return [...Map.groupBy(events, ({ time }) => time.slice(0, 10))].flatMap(([day, own]) => [
    paint(style, "strong", `${day} (UTC)`),
    ...table(
      style,
      own.map(({ time, source, type, reason, message, job }) => [
        time.slice(11, 19),
        source,
        type === "Warning" ? paint(style, "bad", `${reason} (!)`) : reason,
        ...(style.wide ? [job ?? "-"] : []),
        message,
      ]),
    ),
  ]);
}
