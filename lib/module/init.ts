import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MODULE_FILE, type RoleName } from "../api/contract.ts";
import { type Input, inputsOf } from "./inputs.ts";
import cluster from "./templates/cluster.tf" with { type: "text" };
import machine from "./templates/machine.tf" with { type: "text" };
import machinepool from "./templates/machinepool.tf" with { type: "text" };

const TEMPLATES: Record<RoleName, string> = { cluster, machine, machinepool };

function declaration({ name, type, description, sensitive }: Input): string {
  const lines = [
    `description = "${description}"`,
    `type        = ${type}`,
    ...(sensitive ? ["sensitive   = true"] : []),
  ];
  return `variable "${name}" {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;
}

/** Writes a module that keeps the contract, and returns its files. */
export function initModule(directory: string, role: RoleName): string[] {
  if (statSync(directory, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new Error(`${directory} is not a directory`);
  mkdirSync(directory, { recursive: true });
  const present = readdirSync(directory).find((name) => MODULE_FILE.test(name));
  if (present)
    throw new Error(
      `${join(directory, present)} exists, so nothing was written; to see what that module lacks, run module lint`,
    );
  const heading = `# What CAPTF passes to a ${role} module. Each must be declared, used or not.\n`;
  const files = { "captf.tf": [heading, ...inputsOf(role).map(declaration)].join("\n"), "main.tf": TEMPLATES[role] };
  return Object.entries(files).map(([name, content]) => {
    writeFileSync(join(directory, name), content, { flag: "wx" });
    return join(directory, name);
  });
}
