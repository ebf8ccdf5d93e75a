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
    : [fixWith("Push a copy of the state", suggest.ctl("state", "push", target.name, "-f", "<FILE>"))];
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
    fixWith("Adopt the retained infrastructure", patchCommand(context, { spec: { adoptRetainedState: true } })),
  ],
  RestoreFailed: (context) => [
    retryRemedy(context, "Fix the cause, and try again"),
    ...restoreAnother(context, "Or restore another backup"),
    withdrawRestore(context, "Or cancel the restore"),
  ],
  RestoreBackupNotFound: (context) => [
    withdrawRestore(context, "Cancel the restore"),
    ...restoreAnother(context, "Or restore the newest backup"),
  ],
  RestoreOutstanding: (context) => [
    ...restoreAnother(context, "Restore a backup, so that what it lists is destroyed"),
    withdrawRestore(context, "If nothing is left to destroy, cancel the restore"),
  ],
  InputsLost: (context) => [
    { ...retainRemedy(context), does: "Restore their sources, or let it be deleted without a destroy" },
  ],
};
