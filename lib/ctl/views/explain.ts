import { DECISIONS } from "../../catalog/decisions.ts";
import { timestamp } from "../../encoding/text.ts";
import { hanging, paint, paragraphs, type Style, span, unseenLines } from "../../term/layout.ts";
import { withoutKubectlAdvice } from "../../workspace/decide/apply.ts";
import type { Decision } from "../../workspace/decide/decision.ts";
import type { Cause } from "../cause.ts";
import type { Remedy } from "../remedies/remedy.ts";

interface NextAction {
  action: Decision["do"];
  operation?: string;
  reason: string;
  message: string;
  /** When the manager reconciles again, if nothing changes before. */
  at?: string;
}

export type CauseLink = Cause & { object: string };

export interface Explanation {
  object: string;
  ready: string;
  observedAt: string;
  next?: NextAction;
  /** From the object down to the root cause. */
  chain: CauseLink[];
  remedies: Remedy[];
  unseen: string[];
}

export function nextActionOf(decision: Decision): NextAction {
  const { do: action, reason } = decision;
  if (decision.do !== "wait")
    return { action, operation: "op" in decision ? decision.op : undefined, reason, message: DECISIONS[reason] };
  const { wanted, message, until } = decision;
  const at = until ? timestamp(until) : undefined;
  return { action, operation: wanted, reason, message: withoutKubectlAdvice(message), at };
}

const ACTIONS: Record<Decision["do"], string> = {
  wait: "wait",
  start: "start",
  recordResult: "record how the Job ended",
  cancelStuckJob: "delete the Job",
  takeState: "take the state from the store",
  adopt: "adopt the retained state",
  finalize: "remove the finalizer",
};

function nextLine({ action, operation, reason, message, at }: NextAction, { chain, observedAt }: Explanation): string {
  const what = operation ? `${action === "wait" ? "hold back" : ACTIONS[action]} the ${operation}` : ACTIONS[action];
  const why = chain[0] && message.includes(chain[0].message) ? "" : ` ${message}`;
  const when =
    at && reason !== "Backoff" ? ` It reconciles again in ${span(Date.parse(at) - Date.parse(observedAt))}.` : "";
  return `The manager will ${what} (${reason}).${why}${when}`;
}

export function explainView(explanation: Explanation, style: Style): string[] {
  const { object, ready, next, chain, remedies, unseen } = explanation;
  const needy = chain.at(-1)?.waitsFor === "person";
  const state = ready === "True" ? "is ready" : "is not ready";
  const verdict = needy ? "needs you" : chain.length > 0 ? "is waiting" : "nothing is in its way";
  const links = chain.flatMap(({ object, reason, message }, index) => {
    const root = index === chain.length - 1;
    return [
      `${root ? "Cause:" : "Waits:"} ${object}, ${paint(style, root && needy ? "bad" : "warn", reason)}`,
      ...hanging(style, "       ", message),
    ];
  });
  return paragraphs(
    [paint(style, "strong", `${object} ${state}, ${ready === "True" && chain.length > 0 ? "but" : "and"} ${verdict}.`)],
    [...(next ? hanging(style, "Next:  ", nextLine(next, explanation)) : []), ...links],
    remedies.flatMap(({ does, command }) => [
      ...hanging(style, "", `${does}:`),
      `  ${paint(style, "strong", command)}`,
    ]),
    unseenLines(style, unseen),
  );
}
