import type { Layout } from "../../lib/api/layout.ts";
import { LAYOUTS, WORKSPACE_NAME } from "../../lib/api/layout.ts";
import { ROLE_NAMES } from "../../lib/kinds/index.ts";
import { choice, type Flag, matching, path, repeated, required, textFlag } from "../flags.ts";

export const INCLUDE: Flag<string[]> = repeated(
  textFlag(
    "PATH",
    "A file or folder, relative to the module, to include in the image even though it is ignored or private; may be repeated",
  ),
);

export const ROLE = required(choice("What the module provisions", "cluster", [...ROLE_NAMES]));

export const LAYOUT = choice<Layout>(
  "Whether CAPTF generates a root module that calls the module, or the module is the root",
  "generated",
  [...LAYOUTS],
);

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
