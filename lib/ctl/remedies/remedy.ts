import type { Identity } from "../../api/kinds.ts";
import { ownerReference } from "../../kinds/owners.ts";
import type { Suggester } from "../../term/suggest.ts";
import type { Cause } from "../cause.ts";
import type { TargetObject } from "../refs.ts";

export interface Remedy {
  does: string;
  /** A `<PLACEHOLDER>` in it is for the user to fill in. */
  command: string;
  /** False for a command that only shows more. */
  ends: boolean;
}

export interface RemedyContext {
  target: TargetObject;
  cause: Cause;
  suggest: Suggester;
  /** Set for a cause that is about the identity, if the user may read that. */
  identity?: Identity;
}

/** The most likely fix comes first. */
export type Remedies = Record<string, (context: RemedyContext) => Remedy[]>;

export function fixWith(does: string, command: string): Remedy {
  return { does, command, ends: true };
}

export function inspectWith(does: string, command: string): Remedy {
  return { does, command, ends: false };
}

/** A name that the cause's message gives. */
export function nameInMessage({ cause }: RemedyContext, pattern: RegExp, placeholder = "<NAME>"): string {
  return pattern.exec(cause.message)?.[1] ?? placeholder;
}

export function ownerName({ target: { adapter, object } }: RemedyContext): string {
  return `${adapter.owner.kind.toLowerCase()}/${ownerReference(object.metadata, adapter.owner.kind)?.name ?? "<NAME>"}`;
}

export function patchCommand({ suggest, target }: RemedyContext, body: object, of = target.name): string {
  return suggest.kubectl("patch", of, "--type=merge", "-p", JSON.stringify(body));
}

export function retryRemedy({ suggest, target }: RemedyContext, does: string): Remedy {
  return fixWith(does, suggest.ctl("run", target.name, "retry"));
}

export function retainRemedy({ suggest, target }: RemedyContext): Remedy {
  return fixWith("Or let it be deleted without a destroy, and clean up by hand", suggest.ctl("retain", target.name));
}

export function replaceMachine(context: RemedyContext, does = "Replace the Machine"): Remedy {
  return fixWith(does, context.suggest.kubectl("delete", ownerName(context), "--wait=false"));
}
