import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { CAPTF, scratch } from "../../../support/programs.ts";

/** For a sandbox, which keeps starting its own executable. The tutorial rebuilds the shared one meanwhile. */
export function copyOfBinary() {
  const copy = join(scratch("binary"), "captf");
  copyFileSync(CAPTF, copy);
  return copy;
}
