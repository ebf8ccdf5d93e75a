import { ApiError } from "../../kube/errors.ts";
import { apiMessageOf, missingPermission } from "../errors.ts";

export const CHECK_STATUSES = ["ok", "warn", "fail", "unknown"] as const;
export type CheckStatus = (typeof CHECK_STATUSES)[number];

export interface NextStep {
  does: string;
  /** A `<PLACEHOLDER>` in it is for the user to fill in. */
  command?: string;
}

export interface CheckResult {
  status: CheckStatus;
  /** The one thing that it is about, if there is one. */
  subject?: string;
  message: string;
  /** Only an `ok` has none. */
  next?: NextStep;
}

export interface DoctorReport {
  server: string;
  /** Left out when all namespaces were examined. */
  namespace?: string;
  observedAt: string;
  summary: Record<CheckStatus, number>;
  findings: ({ check: string } & CheckResult)[];
}

export function okResult(message: string, subject?: string): CheckResult {
  return { status: "ok", subject, message };
}

function problem(status: Exclude<CheckStatus, "ok">) {
  return (message: string, next: NextStep, subject?: string): CheckResult => ({ status, subject, message, next });
}

export const warnResult = problem("warn");
export const failResult = problem("fail");
export const unknownResult = problem("unknown");

export function orOk(findings: CheckResult[], message: string): CheckResult[] {
  return findings.length > 0 ? findings : [okResult(message)];
}

/** For `.catch`: what the API server refuses to tell is unknown. Without a server or credentials nothing is known. */
export function asUnknown(lead: string, subject?: string): (error: unknown) => CheckResult[] {
  return (error) => {
    if (!(error instanceof ApiError) || error.code === 401) throw error;
    const lacked = missingPermission(error);
    const [why, does] = lacked
      ? [`${lacked}.`, "Ask an administrator for that permission, or to run this check"]
      : [apiMessageOf(error), "Check the API server, and try again"];
    return [unknownResult(`${lead}: ${why}`, { does }, subject)];
  };
}
