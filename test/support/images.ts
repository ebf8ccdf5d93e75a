import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pullFolder } from "../../lib/sandbox/node/images.ts";
import { scratch } from "./programs.ts";

/** Makes `sandbox.local/<namespace>:<tag>` from a fixture module, whose text `edit` may change. */
export function publish(ns, module, tag, edit = (text) => text) {
  const { modules } = ns.sandbox;
  const folder = join(modules, ns.namespace, tag);
  cpSync(join(modules, module), folder, { recursive: true });
  const main = join(folder, "main.tf");
  writeFileSync(main, `${edit(readFileSync(main, "utf8"))}# ${tag}\n`);
  const image = `sandbox.local/${ns.namespace}:${tag}`;
  return { image, digest: pullFolder(image, modules, scratch("store")).imageID.split("@")[1] };
}
