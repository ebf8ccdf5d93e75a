import { command } from "./command.ts";

export const ctl = command({
  description: "Work with CAPTF from a workstation",
  subcommands: {
    sandbox: async () => (await import("./sandbox.ts")).sandbox,
  },
});
