import { rmSync } from "node:fs";
import { generatedFiles } from "./generated.ts";

rmSync("crds", { recursive: true, force: true });
for (const [path, content] of Object.entries(await generatedFiles())) await Bun.write(path, content);
