import { path, positional, repeated, required, textFlag, toggle, type Values } from "../flags.ts";
import { untilTerminated } from "../termination.ts";
import { type CONNECTION, reading, writing } from "./common.ts";

export const TRANSFERS = {
  export: reading(
    {
      meta: {
        description: "Write clusters with their objects, Secrets, states and backups to one file, encrypted with age",
      },
      args: {
        CLUSTER: positional("Only this Cluster", { required: false }),
        file: { ...required(path("FILE", "The file to write")), alias: "f" },
        recipient: required(repeated(textFlag("KEY", "An age public key to encrypt the file for; may be repeated"))),
      },
      examples: ['prod -f prod.age --recipient "$KEY"', '-A -f fleet.age --recipient "$KEY" --recipient "$SPARE"'],
      fleetWide: true,
    },
    async (ctl, [cluster], flags) =>
      (await import("../../lib/ctl/export/export.ts")).runExport(ctl, cluster, flags, untilTerminated()),
  ),
  import: writing(
    {
      meta: {
        description:
          "Import an export into this management cluster, without starting an apply. With -n, only that namespace is imported.",
      },
      args: {
        file: { ...required(path("FILE", "The file that export wrote")), alias: "f" },
        identity: { ...required(path("KEYFILE", "The file with the age private key")), secret: true },
      },
      examples: ["-f fleet.age --identity key.txt --dry-run", "-f fleet.age --identity key.txt -n team-a --wait"],
      fleetWide: true,
    },
    async (ctl, _args, flags) => {
      const { namespace } = flags as Partial<Values<typeof CONNECTION>>;
      return (await import("../../lib/ctl/export/import.ts")).planImport(ctl, { ...flags, namespace });
    },
  ),
  recover: writing(
    {
      meta: {
        description:
          "Bring back clusters from the TerraformStateStore, and take them over from the management cluster that ran them",
      },
      args: {
        CLUSTER: positional("Only this Cluster. Default: all of the namespace", { required: false }),
        "allow-damaged": toggle(
          "Go on if the newest copy of a state is damaged. That object then waits for a restore.",
        ),
        copy: textFlag("NAME", "Use this copy of the cluster's objects instead of the newest"),
      },
      examples: ["-A --dry-run", "prod -n team-a --wait"],
      fleetWide: true,
    },
    async (ctl, [cluster], flags) => (await import("../../lib/ctl/export/recover.ts")).planRecover(ctl, cluster, flags),
  ),
};
