import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Layout } from "../../lib/api/layout.ts";
import { LAYOUTS, ROOT_OUTPUTS_FILE, WORKSPACE_NAME } from "../../lib/api/layout.ts";
import { ROLE_NAMES } from "../../lib/kinds/index.ts";
import { choice, type Flag, matching, optional, path, repeated, required, textFlag } from "../flags.ts";

export const INCLUDE: Flag<string[]> = repeated(
  textFlag(
    "PATH",
    "A file or folder, relative to the module, to include in the image even though it is ignored or private; may be repeated",
  ),
);

export const ROLE = required(choice("What the module provisions", "cluster", [...ROLE_NAMES]));

const layoutFlag = (byDefault: string): Flag<Layout | undefined> =>
  optional(
    choice<Layout>(
      `Whether CAPTF generates a root module that calls the module, or the module is the root (default: ${byDefault})`,
      "generated",
      [...LAYOUTS],
    ),
  );

export const INIT_LAYOUT = layoutFlag("root if the directory has a module, or else generated");
export const LAYOUT = layoutFlag(`root if the directory has a ${ROOT_OUTPUTS_FILE}, or else generated`);

/** The flags with the default of --layout filled in. An image's layout is left to be detected. */
export function withDefaultLayout<T extends { layout?: Layout }>(directory: string, flags: T): T {
  return !flags.layout && existsSync(join(directory, ROOT_OUTPUTS_FILE)) ? { ...flags, layout: "root" } : flags;
}

/** What only the root layout needs. */
export const ROOT_FLAGS = {
  "build-context": path(
    "DIR",
    "With --layout root: the directory that local child modules must be in (default: the Git checkout, or else the module's parent or the current directory)",
  ),
  workspace: matching(
    "NAME",
    "With --layout root: the value of terraform.workspace",
    WORKSPACE_NAME,
    "a workspace's name",
  ),
};
