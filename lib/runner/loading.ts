import { checkExit, type RunContext, runRuntime } from "./context.ts";
import type { RuntimeExit } from "./runtime.ts";

/** Runs a command that loads the module. The runtime names an undeclared variable only in details that no status shows. */
export async function runLoading(context: RunContext, args: string[], allowed?: number): Promise<RuntimeExit> {
  const { layout, files, runtime } = context;
  const exit = await runRuntime(context, args);
  const extraneous = /^Error: Extraneous JSON object property/m.test(exit.stderr);
  if (extraneous && files && layout === "generated" && !runtime.interrupt.aborted) {
    const { readConfiguration, requireDeclared } = await import("./declared-variables.ts");
    requireDeclared(context, await readConfiguration(context), files);
  }
  return checkExit(context, exit, allowed);
}
