/** Where things are in a Job's pod. The runner has a flag of each name. */
export const POD_PATHS = {
  module: "/captf/module",
  /** In place of `module`: a root module, with the folders around it that it uses. */
  root: "/captf/root",
  runtime: "/captf/runtime",
  providers: "/captf/providers",
  work: "/captf/work",
  config: "/captf/config",
  backup: "/captf/backup",
  credentials: "/var/run/captf/credentials",
  "service-account": "/var/run/secrets/kubernetes.io/serviceaccount",
  result: "/dev/termination-log",
} as const;

export type RunnerPaths = Record<keyof typeof POD_PATHS, string>;

export const BIN_DIR = "/captf/bin";
/** The ELF loader has this name beside the runner's libraries, whatever the architecture calls it. */
export const LOADER = "ld.so";
/** Where the manager's image has the runner. Not in /captf, where a Job mounts the volume that the runner is copied to. */
export const MANAGER_IMAGE_PATHS = { binary: "/usr/local/bin/captf", libraries: "/lib64" };
