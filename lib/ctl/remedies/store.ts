import type { Remedies, Remedy, RemedyTools } from "./remedy.ts";
import { fixWith, inspectWith } from "./remedy.ts";

function restoreCopy({ name, ctl }: RemedyTools, does: string, serial = "<SERIAL>"): Remedy[] {
  return [
    inspectWith("See the copies", ctl("state", "backups", name)),
    fixWith(does, ctl("restore", name, "--serial", serial)),
  ];
}

export const STORE_REMEDIES: Remedies = {
  OwnedElsewhere: ({ ref, ctl }) => [
    fixWith(
      "Only if the other management cluster is gone, or is to stop, take over",
      ctl("recover", ref.cluster ?? "<CLUSTER>"),
    ),
  ],
  StoreAhead: (tools) => restoreCopy(tools, "Restore the newest", /serial (\d+) of/.exec(tools.message)?.[1]),
  CopyUnreadable: (tools) => restoreCopy(tools, "Unless a key is missing, restore an older one"),
  RetainedInStore: ({ patch, retry }) => [
    fixWith("Adopt the retained infrastructure", patch({ spec: { adoptRetainedState: true } })),
    retry("Or leave it, and build anew"),
  ],
  RecoveredStateDiffers: ({ retry }) => [retry("Once the state lists all that exists, go on")],
};
