import { join } from "node:path";
import { MODULE_FILE } from "../api/contract.ts";
import type { Layout } from "../api/layout.ts";
import { ROOT_POINTER } from "../api/layout.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { RunFailure } from "./failure.ts";
import type { RunnerHost } from "./host.ts";

export interface ImageModule {
  layout: Layout;
  /** Where the module's own files are. */
  directory: string;
}

/** Tells the layout from the image's files, since a Job cannot read its image's labels. */
export function moduleInImage(host: RunnerHost, { module, root }: Pick<RunnerPaths, "module" | "root">): ImageModule {
  const holdsModule = (directory: string): boolean => host.list(directory).some((name) => MODULE_FILE.test(name));
  const pointer = join(root, ROOT_POINTER);
  const pointed = host.exists(pointer);
  if (!pointed && !(host.exists(root) && holdsModule(root))) return { layout: "generated", directory: module };
  if (holdsModule(module))
    throw new RunFailure(
      "image-layout",
      "The image has two layouts: a module in /captf/module and a root module in /captf/root. Remove one.",
    );
  const path = join(pointed ? host.read(pointer).toString().trim() : ".");
  if (path.split("/")[0] === ".." || !holdsModule(join(root, path)))
    throw new RunFailure(
      "image-layout",
      `The image has no root module: /captf/root/${ROOT_POINTER} must name a directory in /captf/root that holds one.`,
    );
  return { layout: "root", directory: join(root, path) };
}
