import { RESERVED_PREFIX } from "../api/contract.ts";
import { closestName } from "../encoding/closest.ts";
import { truncate } from "../encoding/text.ts";
import type { Configuration } from "../hcl/load.ts";
import { adapterOf } from "../kinds/index.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import { valuesIn } from "../workspace/inputs/render.ts";
import type { RunContext } from "./context.ts";
import { runRuntime } from "./context.ts";
import { RunFailure } from "./failure.ts";

export function isContractInput({ session }: RunContext, name: string): boolean {
  return name.startsWith(RESERVED_PREFIX) || Object.hasOwn(adapterOf(session.request.object.kind).inputs, name);
}

/** The module's directory as this image's runtime reads it. Only a .tofu file makes the two differ. */
export async function readConfiguration(context: RunContext): Promise<Configuration> {
  const differs = context.host.list(context.module).some((name) => /\.tofu(\.json)?$/.test(name));
  const version = differs ? (await runRuntime(context, ["version"], { capture: true })).stdout : "";
  // Loading the parser takes longer than a small apply, so most Jobs never do.
  const { loadConfiguration } = await import("../hcl/load.ts");
  return loadConfiguration(context.module, version.startsWith("OpenTofu") ? "tofu" : "terraform");
}

/** Fails if the object sets a variable of its own that the module does not declare. */
export function requireDeclared(context: RunContext, { blocks, errors }: Configuration, files: RootFiles): void {
  const isOwn = (name: string): boolean => !isContractInput(context, name);
  const declared = blocks.flatMap(({ type, labels: [name = ""] }) => (type === "variable" ? name : [])).filter(isOwn);
  const stray = Object.keys(valuesIn(files)).find((name) => isOwn(name) && !declared.includes(name));
  if (!stray || errors.length > 0) return;
  const closest = closestName(stray, declared);
  const advice = closest ? `The closest that it declares is ${closest}.` : "It declares none that an object can set.";
  throw new RunFailure("step", `The module declares no variable ${truncate(stray, 100)}. ${advice}`);
}
