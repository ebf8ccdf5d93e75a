import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mustRun, ROOT, scratch } from "../../../support/programs.ts";

/** The code blocks in one language of a page of the manual, by their heading. */
export function codeBlocks(page, language) {
  const sections = readFileSync(join(ROOT, "docs", page), "utf8").split(/^#{2,} /m);
  const fenced = new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, "gms");
  const blocks = sections.map((section) => [
    section.split("\n")[0],
    [...section.matchAll(fenced)].map(([, code]) => code),
  ]);
  return new Map(blocks.filter(([, found]) => found.length > 0));
}

/** Runs the tutorial's commands as they stand, a section at a time, as if in one shell. */
export class Tutorial {
  /** Those that have not been run. */
  sections = codeBlocks("tutorial.md", "sh");
  exported = join(scratch("tutorial"), "exported");

  constructor(env) {
    this.env = env;
    writeFileSync(this.exported, "");
  }

  shell(script) {
    const kept = `. ${this.exported}\n${script}\nexport -p > ${this.exported}`;
    return mustRun(["bash", "-euo", "pipefail", "-c", kept], { cwd: ROOT, env: this.env });
  }

  run(heading) {
    const script = this.sections.get(heading).join("");
    this.sections.delete(heading);
    return this.shell(script);
  }
}
