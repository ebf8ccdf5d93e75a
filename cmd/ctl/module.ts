import { printable } from "../../lib/core/text.ts";
import { command } from "../command.ts";
import { ROLE } from "./common.ts";

const init = command({
  description: "Write a module that keeps the contract, to start from. It overwrites nothing.",
  args: [{ name: "DIR", optional: true }],
  flags: { role: ROLE },
  examples: ["--role cluster", "modules/machine --role machine"],
  async run({ role }, { args: [directory] }) {
    const { initModule } = await import("../../lib/module/init.ts");
    for (const file of initModule(directory || ".", role)) console.log(`Wrote ${printable(file)}`);
    return 0;
  },
});

export const module = command({
  description: "Write, check and pack modules. None of this needs a cluster.",
  examples: ["init --role machine"],
  standalone: true,
  subcommands: { init: () => init, build: async () => (await import("./module-build.ts")).build },
});
