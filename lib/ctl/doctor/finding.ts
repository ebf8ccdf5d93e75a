import { ApiError } from "../../kube/errors.ts";
import { causeIn, lackedRight } from "../errors.ts";

export const STATUSES = ["ok", "warn", "fail", "unknown"] as const;
export type Status = (typeof STATUSES)[number];

export interface Step {
  does: string;
  /** A `<PLACEHOLDER>` in it is for the user to fill in. */
  command?: string;
}

export interface Finding {
  status: Status;
  /** The one thing that it is about, if there is one. */
  subject?: string;
  message: string;
  /** Only an `ok` has none. */
  next?: Step;
}

export interface Report {
  server: string;
  /** Left out when all namespaces were examined. */
  namespace?: string;
  observedAt: string;
  summary: Record<Status, number>;
  findings: ({ check: string } & Finding)[];
}

export function ok(message: string, subject?: string): Finding {
  return { status: "ok", subject, message };
}

export function problem(status: Exclude<Status, "ok">, message: string, next: Step, subject?: string): Finding {
  return { status, subject, message, next };
}

export function orOk(findings: Finding[], message: string): Finding[] {
  return findings.length > 0 ? findings : [ok(message)];
}

/** For `.catch`: what the API server refuses to tell is unknown. Without a server or credentials nothing is known. */
export function asUnknown(lead: string, subject?: string): (error: unknown) => Finding[] {
  return (error) => {
    if (!(error instanceof ApiError) || error.code === 401) throw error;
    const lacked = lackedRight(error);
    const [why, does] = lacked
      ? [`${lacked}.`, "Ask an administrator for that right, or to run this check"]
      : [causeIn(error), "Check the API server, and try again"];
    return [problem("unknown", `${lead}: ${why}`, { does }, subject)];
  };
}

/** The first few of a list, and how many more there are. */
export function some(names: string[], most = 3): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}
