import { type Flag, repeated, text } from "../flags.ts";

export const INCLUDE: Flag<string[]> = repeated(
  text(
    "PATH",
    "A file or folder, relative to the module, to include in the image even though it is ignored or private; may be repeated",
  ),
);
