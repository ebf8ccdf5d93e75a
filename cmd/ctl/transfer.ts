import { path, repeated, required, text, type Values } from "../flags.ts";
import { untilTerminated } from "../termination.ts";
import { CLUSTER, type CONNECTION, reading, writing } from "./common.ts";

export const TRANSFERS = {
  export: reading(
    {
      description: "Write CAPTF's objects, states, backups and inputs to one file, encrypted with age",
      args: [{ ...CLUSTER, optional: true }],
      flags: {
        file: { ...required(path("FILE", "The file to write")), short: "f" },
        recipient: required(repeated(text("KEY", "A public key of age that can open the file; may be repeated"))),
      },
      examples: ['prod -f prod.age --recipient "$KEY"', '-A -f fleet.age --recipient "$KEY" --recipient "$SPARE"'],
      fleetWide: true,
    },
    async (ctl, [cluster], flags) =>
      (await import("../../lib/ctl/export/export.ts")).runExport(ctl, cluster, flags, untilTerminated()),
  ),
  import: writing(
    {
      description: "Bring an export into this management cluster, with no apply. -n takes only that namespace of it.",
      flags: {
        file: { ...required(path("FILE", "The export")), short: "f" },
        identity: { ...required(path("KEYFILE", "The file with the private key of age")), secret: true },
      },
      examples: ["-f fleet.age --identity key.txt --dry-run", "-f fleet.age --identity key.txt -n team-a --wait"],
      fleetWide: true,
    },
    async (ctl, _args, flags) => {
      const { namespace } = flags as Partial<Values<typeof CONNECTION>>;
      return (await import("../../lib/ctl/export/import.ts")).planImport(ctl, { ...flags, namespace });
    },
  ),
};
