// Runs Bun with the given arguments in a network namespace that has only loopback, where the system allows one.
// Cluster API's webhook server listens on every interface, and no flag changes that.
import { pinnedPrefix } from "../support/programs.ts";
import { unsetVariables } from "./support/requirements.ts";

const ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];

const isolate = unsetVariables().length === 0 && Bun.which("unshare") && Bun.spawnSync([...ISOLATED, "true"]).success;
// Nothing can be installed from inside.
if (isolate) await pinnedPrefix();
const command = [...(isolate ? ISOLATED : []), process.execPath, ...process.argv.slice(2)];
process.exit(await Bun.spawn(command, { stdio: ["inherit", "inherit", "inherit"] }).exited);
