/** Whether CAPTF generates a root module that calls the module, or the module is the root itself. */
export const LAYOUTS = ["generated", "root"] as const;
export type Layout = (typeof LAYOUTS)[number];

/** In /captf/root. Its one line is the path from there to the root module. Without it, that is /captf/root itself. */
export const ROOT_POINTER = ".captf-root";

/** What `module init --layout root` adds to a folder. The sandbox, which has no labels, knows a root module by it. */
export const ROOT_OUTPUTS_FILE = "captf-root.tf";

/** The files of values that a root module reads without being told to. */
export const AUTO_VALUES_FILE = /^(terraform|.*\.auto)\.tfvars(\.json)?$/;

/** In /captf/root. Its one line is the value of `terraform.workspace`. Without it, that is `default`. */
export const WORKSPACE_POINTER = ".captf-workspace";
export const WORKSPACE_NAME = "[A-Za-z0-9][A-Za-z0-9._-]{0,89}";
