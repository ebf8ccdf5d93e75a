import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MODULE_FILE } from "../api/contract.ts";
import { adapterOfRole } from "../kinds/index.ts";
import { type ContractInput, inputsOf } from "./inputs.ts";

function declaration({ name, type, description, sensitive }: ContractInput): string {
  const lines = [
    `description = "${description}"`,
    `type        = ${type}`,
    ...(sensitive ? ["sensitive   = true"] : []),
  ];
  return `variable "${name}" {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;
}

/** Writes a module that keeps the contract, and returns its files. */
export function initModule(directory: string, role: string): string[] {
  if (statSync(directory, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new Error(`${directory} is not a directory`);
  mkdirSync(directory, { recursive: true });
  const present = readdirSync(directory).find((name) => MODULE_FILE.test(name));
  if (present)
    throw new Error(
      `${join(directory, present)} exists, so nothing was written; to see what that module lacks, run module lint`,
    );
  const heading = `# What CAPTF passes to a ${role} module. Each must be declared, used or not.\n`;
  const files = {
    "captf.tf": [heading, ...inputsOf(role).map(declaration)].join("\n"),
    "main.tf": adapterOfRole(role).starterModule,
  };
  return Object.entries(files).map(([name, content]) => {
    writeFileSync(join(directory, name), content, { flag: "wx" });
    return join(directory, name);
  });
}
