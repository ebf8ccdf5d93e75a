import { resolve } from "node:path";
import type { RuntimeName } from "../api/contract.ts";

/** The oldest minor version of 1.x that the contract allows. */
export const OLDEST_MINOR: Record<RuntimeName, number> = { tofu: 6, terraform: 5 };

/** The absolute path of what --runtime names, or else of the first runtime on PATH. */
export function locateRuntime(wanted: string | undefined): string {
  const names = wanted ? [wanted.includes("/") ? resolve(wanted) : wanted] : ["tofu", "terraform"];
  const found = names.map((name) => Bun.which(name, { PATH: process.env.PATH })).find(Boolean);
  if (!found) throw new Error(`cannot find the program ${names.join(" or ")}; install it, or pass --runtime PATH`);
  return resolve(found);
}
