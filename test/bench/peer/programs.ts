import { pinnedPrefix } from "../../support/programs.ts";

/** Everything that needs the network, which the lab lacks. */
export const installPrograms = pinnedPrefix;
