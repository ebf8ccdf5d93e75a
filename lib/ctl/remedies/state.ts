import { ANNOTATION } from "../../api/keys.ts";
import { fix, look, patch, type Remedies, type Remedy, retain, retry, type Situation } from "./situation.ts";

function bringBack(situation: Situation): Remedy[] {
  const { target, suggest } = situation;
  const [newest] = target.object.status?.stateBackups ?? [];
  const back = newest
    ? [
        look("See the backups", suggest.ctl("state", "backups", target.name)),
        fix("Restore the newest", suggest.ctl("restore", target.name, "--serial", String(newest.serial))),
      ]
    : [fix("Bring a copy of the state", suggest.ctl("state", "push", target.name, "-f", "<FILE>"))];
  return [...back, retain(situation)];
}

function takeBack({ target, suggest }: Situation, does: string): Remedy {
  return fix(does, suggest.kubectl("annotate", target.name, `${ANNOTATION.restoreState}-`));
}

function restoreAnother({ target, suggest }: Situation, does: string): Remedy[] {
  const asked = target.object.metadata.annotations?.[ANNOTATION.restoreState];
  const other = target.object.status?.stateBackups?.find(({ serial }) => String(serial) !== asked);
  return other ? [fix(does, suggest.ctl("restore", target.name, "--serial", String(other.serial)))] : [];
}

export const STATE: Remedies = {
  StateLost: bringBack,
  StateCorrupt: bringBack,
  StateInconsistent: bringBack,
  StateEncrypted: bringBack,
  StateLocked: ({ target, suggest }) => [
    fix("If that run is dead, remove its lock", suggest.ctl("unlock", target.name)),
  ],
  RetainedStateFound: (situation) => [
    fix("Take the retained infrastructure over", patch(situation, { spec: { adoptRetainedState: true } })),
  ],
  RestoreFailed: (situation) => [
    retry(situation, "Mend the cause, and try again"),
    ...restoreAnother(situation, "Or restore another backup"),
    takeBack(situation, "Or take the request back"),
  ],
  RestoreBackupNotFound: (situation) => [
    takeBack(situation, "Take the request back"),
    ...restoreAnother(situation, "Or restore the newest backup"),
  ],
  RestoreOutstanding: (situation) => [
    ...restoreAnother(situation, "Restore a backup, so that what it lists is destroyed"),
    takeBack(situation, "If nothing is left to destroy, take the request back"),
  ],
  InputsLost: (situation) => [
    { ...retain(situation), does: "Bring their sources back, or let it be deleted without a destroy" },
  ],
};
