import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MODULE_FILE } from "../api/contract.ts";
import type { Layout } from "../api/layout.ts";
import { ROOT_OUTPUTS_FILE } from "../api/layout.ts";
import { loadConfiguration } from "../hcl/load.ts";
import { blocksByName, rootModuleError } from "../hcl/root.ts";
import { adapterOfRole } from "../kinds/index.ts";
import { type ContractInput, expectedDeclarations, inputsOf } from "./inputs.ts";

function declaration({ name, type, description, sensitive }: ContractInput): string {
  const lines = [
    `description = "${description}"`,
    `type        = ${type}`,
    ...(sensitive ? ["sensitive   = true"] : []),
  ];
  return `variable "${name}" {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;
}

/** An output whose value is null, with the starter module's value as a comment. */
function outputToFillIn(role: string, name: string): string {
  const example = new RegExp(`((?:^#.*\\n)*)^output "${name}" \\{\\n([^]*?)\\n\\}`, "m");
  const [, comment = "", body] = example.exec(adapterOfRole(role).starterModule) ?? [];
  if (!body) return "";
  const marked = /^ +sensitive += true\n/m;
  const lines = body.replace(marked, "").replace(/^ {2}/gm, "  # ");
  return `\n${comment}output "${name}" {\n${lines}\n  value = null\n${marked.test(body) ? "\n  sensitive = true\n" : ""}}\n`;
}

function rootOutputs(directory: string, role: string): string {
  const configuration = loadConfiguration(directory, "tofu");
  const error = rootModuleError(configuration);
  if (error) throw new Error(error);
  const declared = blocksByName(configuration.blocks, "output");
  const lacking = expectedDeclarations(role, "root").outputs.filter((name) => !declared.has(name));
  const heading = `# What CAPTF reads from this ${role} module. Replace each null that you have a value for.\n# To receive one of CAPTF's inputs, declare a variable of its name.\n`;
  return heading + lacking.map((name) => outputToFillIn(role, name)).join("");
}

function starterFiles(role: string, layout?: Layout): Record<string, string> {
  const rule = layout === "root" ? "Remove those that you do not use." : "Each must be declared, used or not.";
  const inputs = [`# What CAPTF passes to a ${role} module. ${rule}\n`, ...inputsOf(role).map(declaration)];
  return {
    [layout === "root" ? ROOT_OUTPUTS_FILE : "captf.tf"]: inputs.join("\n"),
    "main.tf": adapterOfRole(role).starterModule,
  };
}

function declaresContract(directory: string): boolean {
  return blocksByName(loadConfiguration(directory, "tofu").blocks, "variable").has("captf_contract");
}

/** Writes a module that keeps the contract, or the one file that a root module lacks. Returns the files. */
export function initModule(directory: string, role: string, layout?: Layout): string[] {
  if (statSync(directory, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new Error(`${directory} is not a directory`);
  mkdirSync(directory, { recursive: true });
  const present = readdirSync(directory).filter((name) => MODULE_FILE.test(name));
  // A module that is written for a generated root must not become a root module by a second init.
  const generated = layout ? layout === "generated" : declaresContract(directory);
  const obstacle = present.find((name) => name === ROOT_OUTPUTS_FILE) ?? (generated ? present[0] : undefined);
  if (obstacle)
    throw new Error(
      `${join(directory, obstacle)} exists, so nothing was written; to see what that module lacks, run module lint`,
    );
  const files = present.length > 0 ? { [ROOT_OUTPUTS_FILE]: rootOutputs(directory, role) } : starterFiles(role, layout);
  return Object.entries(files).map(([name, content]) => {
    writeFileSync(join(directory, name), content, { flag: "wx" });
    return join(directory, name);
  });
}
