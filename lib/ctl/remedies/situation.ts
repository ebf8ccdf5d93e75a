import type { Identity } from "../../api/kinds.ts";
import { ownerReference } from "../../kinds/owners.ts";
import type { Suggester } from "../../term/suggest.ts";
import type { Cause } from "../cause.ts";
import type { Target } from "../refs.ts";

export interface Remedy {
  does: string;
  /** A `<PLACEHOLDER>` in it is for the user to fill in. */
  command: string;
  /** False for a command that only shows more. */
  ends: boolean;
}

export interface Situation {
  target: Target;
  cause: Cause;
  suggest: Suggester;
  /** Set for a cause that is about the identity, if the user may read that. */
  identity?: Identity;
}

/** The likeliest way out comes first. */
export type Remedies = Record<string, (situation: Situation) => Remedy[]>;

export function fix(does: string, command: string): Remedy {
  return { does, command, ends: true };
}

export function look(does: string, command: string): Remedy {
  return { does, command, ends: false };
}

/** A name that the cause's message gives. */
export function named({ cause }: Situation, pattern: RegExp, placeholder = "<NAME>"): string {
  return pattern.exec(cause.message)?.[1] ?? placeholder;
}

export function ownerName({ target: { adapter, object } }: Situation): string {
  return `${adapter.owner.kind.toLowerCase()}/${ownerReference(object.metadata, adapter.owner.kind)?.name ?? "<NAME>"}`;
}

export function patch({ suggest, target }: Situation, body: object, of = target.name): string {
  return suggest.kubectl("patch", of, "--type=merge", "-p", JSON.stringify(body));
}

export function retry({ suggest, target }: Situation, does: string): Remedy {
  return fix(does, suggest.ctl("run", target.name, "retry"));
}

export function retain({ suggest, target }: Situation): Remedy {
  return fix("Or let it be deleted without a destroy, and clean up by hand", suggest.ctl("retain", target.name));
}

export function replaceMachine(situation: Situation, does = "Replace the Machine"): Remedy {
  return fix(does, situation.suggest.kubectl("delete", ownerName(situation), "--wait=false"));
}
