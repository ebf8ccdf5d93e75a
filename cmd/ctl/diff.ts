import type { Command } from "../command.ts";
import { choice, duration, repeated, required, textFlag, toggle } from "../flags.ts";
import { reading } from "./common.ts";

export const diff: Command = {
  ...reading(
    {
      meta: {
        description:
          "Show what applying files would do to the infrastructure, and change nothing. Exits with 1 if there are changes, and with 2 on an error.",
      },
      args: {
        filename: {
          ...required(repeated(textFlag("FILE", "A file, a folder, or - for the standard input; may be repeated"))),
          alias: "f",
        },
        recursive: { ...toggle("Also read the folders within a folder"), alias: "R" },
        output: {
          ...choice("The output format: text, markdown, json or yaml", "text", ["text", "markdown", "json", "yaml"]),
          valueHint: "FORMAT",
          alias: "o",
        },
        ttl: duration("How long a preview is kept for someone to approve it", "24h"),
        timeout: duration("The time limit for all plans", "30m"),
      },
      examples: ["-f cluster.yaml", "-R -f clusters -o markdown"],
    },
    async (ctl, _, flags) => (await import("../../lib/ctl/commands/diff.ts")).showDiff(ctl, flags),
  ),
  failureCode: 2,
};
