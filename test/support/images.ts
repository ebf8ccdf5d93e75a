import { appendFileSync, cpSync } from "node:fs";
import { join } from "node:path";
import { pull } from "../../lib/sandbox/node/images.ts";
import { scratch } from "./programs.ts";

/** Makes `sandbox.local/<namespace>:<tag>` from a fixture module, with something added to it. */
export function publish(world, module, tag, addition = `# ${tag}\n`) {
  const { modules } = world.sandbox;
  const folder = join(modules, world.namespace, tag);
  cpSync(join(modules, module), folder, { recursive: true });
  appendFileSync(join(folder, "main.tf"), addition);
  const image = `sandbox.local/${world.namespace}:${tag}`;
  return { image, folder, digest: pull(image, modules, scratch("store")).imageID.split("@")[1] };
}
