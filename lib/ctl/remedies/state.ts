import { ANNOTATION } from "../../api/keys.ts";
import {
  fixWith,
  inspectWith,
  patchCommand,
  type Remedies,
  type Remedy,
  type RemedyContext,
  retainRemedy,
  retryRemedy,
} from "./remedy.ts";

function recoverState(context: RemedyContext): Remedy[] {
  const { target, suggest } = context;
  const [newest] = target.object.status?.stateBackups ?? [];
  const back = newest
    ? [
        inspectWith("See the backups", suggest.ctl("state", "backups", target.name)),
        fixWith("Restore the newest", suggest.ctl("restore", target.name, "--serial", String(newest.serial))),
      ]
    : [fixWith("Bring a copy of the state", suggest.ctl("state", "push", target.name, "-f", "<FILE>"))];
  return [...back, retainRemedy(context)];
}

function withdrawRestore({ target, suggest }: RemedyContext, does: string): Remedy {
  return fixWith(does, suggest.kubectl("annotate", target.name, `${ANNOTATION.restoreState}-`));
}

function restoreAnother({ target, suggest }: RemedyContext, does: string): Remedy[] {
  const asked = target.object.metadata.annotations?.[ANNOTATION.restoreState];
  const other = target.object.status?.stateBackups?.find(({ serial }) => String(serial) !== asked);
  return other ? [fixWith(does, suggest.ctl("restore", target.name, "--serial", String(other.serial)))] : [];
}

export const STATE_REMEDIES: Remedies = {
  StateLost: recoverState,
  StateCorrupt: recoverState,
  StateInconsistent: recoverState,
  StateEncrypted: recoverState,
  StateLocked: ({ target, suggest }) => [
    fixWith("If that run is dead, remove its lock", suggest.ctl("unlock", target.name)),
  ],
  RetainedStateFound: (context) => [
    fixWith("Take the retained infrastructure over", patchCommand(context, { spec: { adoptRetainedState: true } })),
  ],
  RestoreFailed: (context) => [
    retryRemedy(context, "Mend the cause, and try again"),
    ...restoreAnother(context, "Or restore another backup"),
    withdrawRestore(context, "Or take the request back"),
  ],
  RestoreBackupNotFound: (context) => [
    withdrawRestore(context, "Take the request back"),
    ...restoreAnother(context, "Or restore the newest backup"),
  ],
  RestoreOutstanding: (context) => [
    ...restoreAnother(context, "Restore a backup, so that what it lists is destroyed"),
    withdrawRestore(context, "If nothing is left to destroy, take the request back"),
  ],
  InputsLost: (context) => [
    { ...retainRemedy(context), does: "Bring their sources back, or let it be deleted without a destroy" },
  ],
};
