import { COMMIT, VERSION } from "../lib/api/version.ts";
import { printable } from "../lib/core/text.ts";
import { messageOf } from "../lib/kube/errors.ts";
import { command, parse } from "./command.ts";
import { UsageError } from "./flags.ts";

const captf = command({
  description: "A Cluster API provider that runs Terraform and OpenTofu modules. --version prints its version.",
  subcommands: {
    manager: async () => (await import("./manager.ts")).manager,
    runner: async () => (await import("./runner.ts")).runner,
    ctl: async () => (await import("./ctl.ts")).ctl,
    crds: async () => (await import("./crds.ts")).crds,
  },
});

async function main(argv: string[]): Promise<number | undefined> {
  if (argv.length === 1 && argv[0] === "--version") return void console.log(`captf ${VERSION} (${COMMIT})`);
  const invocation = await parse(captf, "captf", argv);
  if (!invocation.help) return invocation.command.run?.(invocation.values, invocation.passthrough);
  return void console.log(await (await import("./help.ts")).renderHelp(invocation));
}

try {
  process.exit((await main(process.argv.slice(2))) ?? 0);
} catch (error) {
  process.stderr.write(`captf: ${printable(messageOf(error))}\n`);
  process.exit(error instanceof UsageError ? 2 : 1);
}
