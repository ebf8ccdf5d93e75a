import { basename } from "node:path";
import { COMMIT, VERSION } from "../lib/api/version.ts";
import { printable } from "../lib/encoding/text.ts";
import { messageOf } from "../lib/kube/errors.ts";
import { UsageError } from "../lib/term/usage-error.ts";
import { captf } from "./captf.ts";
import { checkArgs } from "./check-args.ts";
import { execute } from "./command.ts";

/** kubectl runs a plugin by the first name, and asks the second for its completions. */
const PLUGIN = /^kubectl(_complete)?-captf$/.exec(basename(process.argv0));

let failureCode = 1;

async function main(argv: string[]): Promise<number | undefined> {
  if (argv.length === 1 && argv[0] === "--version") return void console.log(`captf ${VERSION} (${COMMIT})`);
  const root = PLUGIN ? (await import("./ctl.ts")).ctl : captf;
  if (PLUGIN?.[1] || argv[0] === "__complete") {
    const { complete } = await import("./complete.ts");
    return void console.log(await complete(root, PLUGIN?.[1] ? argv : argv.slice(1)));
  }
  const invocation = await checkArgs(root, PLUGIN ? "kubectl captf" : "captf", argv);
  failureCode = invocation.command.failureCode ?? failureCode;
  return execute(root, invocation);
}

try {
  process.exit((await main(process.argv.slice(2))) ?? 0);
} catch (error) {
  (await import("../lib/term/logger.ts")).plainLogger().error(`captf: ${printable(messageOf(error))}`);
  process.exit(error instanceof UsageError ? 2 : failureCode);
}
