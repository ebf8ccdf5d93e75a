import { ANNOTATION } from "../../api/keys.ts";
import { fixWith, inspectWith, type Remedies, type Remedy, type RemedyTools } from "./remedy.ts";

function recoverState({ object, name, ctl, retain }: RemedyTools): Remedy[] {
  const [newest] = object.status?.stateBackups ?? [];
  if (!newest) return [fixWith("Push a copy of the state", ctl("state", "push", name, "-f", "<FILE>")), retain()];
  return [
    inspectWith("See the backups", ctl("state", "backups", name)),
    fixWith("Restore the newest", ctl("restore", name, "--serial", String(newest.serial))),
    retain(),
  ];
}

function withdrawRestore({ name, kubectl }: RemedyTools, does: string): Remedy {
  return fixWith(does, kubectl("annotate", name, `${ANNOTATION.restoreState}-`));
}

function restoreAnother({ object, name, ctl }: RemedyTools, does: string): Remedy[] {
  const asked = object.metadata.annotations?.[ANNOTATION.restoreState];
  const other = object.status?.stateBackups?.find(({ serial }) => String(serial) !== asked);
  return other ? [fixWith(does, ctl("restore", name, "--serial", String(other.serial)))] : [];
}

export const STATE_REMEDIES: Remedies = {
  StateLost: recoverState,
  StateCorrupt: recoverState,
  StateInconsistent: recoverState,
  StateEncrypted: recoverState,
  StateLocked: ({ name, ctl }) => [fixWith("If that run is dead, remove its lock", ctl("unlock", name))],
  RetainedStateFound: ({ patch }) => [
    fixWith("Adopt the retained infrastructure", patch({ spec: { adoptRetainedState: true } })),
  ],
  RestoreFailed: (tools) => [
    tools.retry("Fix the cause, and try again"),
    ...restoreAnother(tools, "Or restore another backup"),
    withdrawRestore(tools, "Or cancel the restore"),
  ],
  RestoreBackupNotFound: (tools) => [
    withdrawRestore(tools, "Cancel the restore"),
    ...restoreAnother(tools, "Or restore the newest backup"),
  ],
  RestoreOutstanding: (tools) => [
    ...restoreAnother(tools, "Restore a backup, so that what it lists is destroyed"),
    withdrawRestore(tools, "If nothing is left to destroy, cancel the restore"),
  ],
  InputsLost: ({ retain }) => [retain("Restore their sources, or let it be deleted without a destroy")],
};
