import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MODULE_FILE } from "../api/contract.ts";
import { isObject, parseExact } from "../encoding/json.ts";

/** A provider's default configuration in the generated root, which has no settings. */
const IN_ROOT = /"provider":\s*"provider\[/;
const MAY_CONFIGURE = /^\s*provider\s+[\w"]|"provider"\s*:\s*[[{]/m;

/** Each as `namespace/type`. */
async function configuredIn(module: string): Promise<string[]> {
  const texts = readdirSync(module).flatMap((name) =>
    MODULE_FILE.test(name) ? readFileSync(join(module, name), "utf8") : [],
  );
  // Loading the parser takes longer than a small apply.
  if (!texts.some((text) => MAY_CONFIGURE.test(text))) return [];
  const { blocks } = (await import("../hcl/load.ts")).loadConfiguration(module, "tofu");
  const required = blocks
    .flatMap((block) => (block.type === "terraform" ? block.blocks : []))
    .flatMap((block) => (block.type === "required_providers" ? [...block.attributes] : []));
  const sourceOf = (name = ""): string => {
    const { literal, source = "" } = new Map(required).get(name) ?? {};
    const given = isObject(literal?.value) ? literal.value.source : /\bsource\s*=\s*"([^"]+)"/.exec(source)?.[1];
    return `hashicorp/${given ?? name}`.toLowerCase().split("/").slice(-2).join("/");
  };
  return blocks.flatMap(({ type, labels, attributes }) =>
    type === "provider" && !attributes.has("alias") ? sourceOf(labels[0]) : [],
  );
}

/**
 * Binds the resources of a state that came from a root module to the providers that the module configures itself.
 * A resource that the module no longer declares is read with the configuration that the state names.
 */
export async function withModuleProviders(raw: Buffer, module: string): Promise<Buffer> {
  const configured = IN_ROOT.test(raw.toString()) ? await configuredIn(module) : [];
  if (configured.length === 0) return raw;
  const state = parseExact(raw.toString()) as { resources: { provider?: string }[] };
  const unbound = state.resources.filter(({ provider = "" }) =>
    configured.includes(/^provider\["[^"/]+\/([^"]+)"\]$/.exec(provider)?.[1] ?? ""),
  );
  for (const resource of unbound) resource.provider = `module.role.${resource.provider}`;
  return unbound.length > 0 ? Buffer.from(JSON.stringify(state)) : raw;
}
