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

/** The blocked object, and what the remedies for it are written with. */
export interface RemedyTools extends TargetObject, Suggester {
  /** That of the cause. */
  message: string;
  identity?: Identity;
  /** Such as machine/worker-0. */
  owner: string;
  /** A name that the message gives. */
  named(pattern: RegExp, placeholder?: string): string;
  patch(body: object, of?: string): string;
  retry(does: string): Remedy;
  retain(does?: string): Remedy;
  deleteOwner(does?: string): Remedy;
}

/** The most likely fix comes first. */
export type Remedies = Record<string, (tools: RemedyTools) => Remedy[]>;

export function fixWith(does: string, command: string): Remedy {
  return { does, command, ends: true };
}

export function inspectWith(does: string, command: string): Remedy {
  return { does, command, ends: false };
}

export function remedyTools({ target, cause: { message }, suggest, identity }: RemedyContext): RemedyTools {
  const { name, adapter, object } = target;
  const owner = `${adapter.owner.kind.toLowerCase()}/${ownerReference(object.metadata, adapter.owner.kind)?.name ?? "<NAME>"}`;
  return {
    ...target,
    ...suggest,
    message,
    identity,
    owner,
    named: (pattern, placeholder = "<NAME>") => pattern.exec(message)?.[1] ?? placeholder,
    patch: (body, of = name) => suggest.kubectl("patch", of, "--type=merge", "-p", JSON.stringify(body)),
    retry: (does) => fixWith(does, suggest.ctl("run", name, "retry")),
    retain: (does = "Or let it be deleted without a destroy, and clean up by hand") =>
      fixWith(does, suggest.ctl("retain", name)),
    deleteOwner: (does = "Replace the Machine") => fixWith(does, suggest.kubectl("delete", owner, "--wait=false")),
  };
}
