import type { Layout } from "../../lib/api/layout.ts";
import { LAYOUTS } from "../../lib/api/layout.ts";
import { ROLE_NAMES } from "../../lib/kinds/index.ts";
import { choice, type Flag, repeated, required, textFlag } from "../flags.ts";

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
