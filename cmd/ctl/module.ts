import { command } from "../command.ts";

/** Loaded late, because --role needs every kind adapter, and `ctl --help` must not. */
const commands = (): Promise<typeof import("./module-commands.ts")> => import("./module-commands.ts");

export const module = command({
  meta: { description: "Create, check, test and build modules. These commands need no cluster." },
  examples: ["init --role machine"],
  standalone: true,
  subCommands: {
    init: async () => (await commands()).moduleInit,
    lint: async () => (await commands()).moduleLint,
    test: async () => (await commands()).moduleTest,
    destroy: async () => (await commands()).moduleDestroy,
    build: async () => (await import("./module-build.ts")).build,
    show: async () => (await commands()).moduleShow,
  },
});
