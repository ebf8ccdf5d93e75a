import { POD_PATHS } from "../lib/workspace/resources/pod-paths.ts";
import { command } from "./command.ts";
import { orElse, path, toggle } from "./flags.ts";
import { untilTerminated } from "./termination.ts";

export const runner = command({
  meta: { description: "Run one operation of one module. The manager starts this in each Job." },
  examples: ["--install /captf/bin"],
  args: {
    module: orElse(path("DIR", "The module's directory"), POD_PATHS.module),
    root: orElse(path("DIR", "The files of a root module, in place of --module"), POD_PATHS.root),
    runtime: orElse(path("FILE", "The tofu or terraform binary"), POD_PATHS.runtime),
    providers: orElse(path("DIR", "The provider mirror, if it exists"), POD_PATHS.providers),
    work: orElse(path("DIR", "Where the root module is written"), POD_PATHS.work),
    config: orElse(path("DIR", "The request and the rendered inputs"), POD_PATHS.config),
    backup: orElse(path("DIR", "The parts of the backup to restore"), POD_PATHS.backup),
    credentials: orElse(path("DIR", "The credentials, whose values are masked in the log"), POD_PATHS.credentials),
    "service-account": orElse(path("DIR", "The pod's token and CA"), POD_PATHS["service-account"]),
    result: orElse(path("FILE", "Where the result is written"), POD_PATHS.result),
    addon: toggle("Run an add-on's command instead of a module"),
    install: path("DIR", "Only copy this binary, its loader and its libraries to this directory"),
  },
  async run({ install, addon, ...paths }) {
    if (addon) return (await import("../lib/runner/addon.ts")).runAddonJob(paths, untilTerminated());
    if (!install) return (await import("../lib/runner/run.ts")).runModuleJob(paths);
    (await import("../lib/runner/install.ts")).installRunner(install);
    return 0;
  },
});
