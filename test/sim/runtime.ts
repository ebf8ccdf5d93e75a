import { VALUES_FILE } from "../../lib/core/inputs.ts";
import { Stop } from "../../lib/runner/stop.ts";
import { readFileSync, writeFileSync } from "./files.ts";

/** The pods by their runtime's path. */
export const runners = new Map();

/** The two modules. A new cidr replaces a cluster's network, and a new tag changes it in place. */
function declared({ captf_object, cidr, tag }) {
  return captf_object.kind === "TerraformCluster" ? { network: { cidr, tag }, balancer: {} } : { disk: {}, server: {} };
}

function changesOf(present, wanted) {
  return Object.keys({ ...wanted, ...present }).flatMap((address) => {
    const [before, after] = [present[address], wanted[address]];
    const change = (...actions) => ({ address, change: { actions, before, after } });
    if (!before || !after) return change(before ? "delete" : "create");
    if (before.cidr !== after.cidr) return change("delete", "create");
    return before.tag === after.tag ? [] : change("update");
  });
}

export function instancesIn(state) {
  return Object.fromEntries(state.resources.map(({ name, instances: [{ attributes }] }) => [name, attributes]));
}

/** One command's view of the working directory. */
class Workspace {
  constructor(setting) {
    this.setting = setting;
    this.runner = runners.get(setting.path);
    this.cloud = this.runner.world.cloud;
    this.file = `${setting.cwd}/terraform.tfstate`;
    this.state = JSON.parse(readFileSync(this.file, "utf8"));
    this.variables = JSON.parse(readFileSync(`${setting.cwd}/${VALUES_FILE}`, "utf8"));
    const live = Object.entries(instancesIn(this.state)).filter(([, { id }]) => this.cloud.has(id));
    this.present = Object.fromEntries(live.map(([address, { id }]) => [address, this.cloud.get(id).attributes]));
  }

  save() {
    const resources = Object.entries(this.present).map(([name, attributes]) => ({
      mode: "managed",
      name,
      instances: [{ attributes }],
    }));
    const outputs = {
      health: { value: { state: "running", healthy: true } },
      provider_id: { value: this.present.server?.id },
      exports: { value: { network: this.present.network?.id } },
    };
    const { serial, ...rest } = this.state;
    const next = { ...rest, resources, outputs };
    if (JSON.stringify(next) === JSON.stringify(rest)) return;
    this.state = { ...next, serial: serial + 1 };
    writeFileSync(this.file, JSON.stringify(this.state));
  }

  async carryOut(changes) {
    const { runner, present, cloud } = this;
    const { clock, checks } = runner.world;
    checks.beforeChanges(runner, this.state, changes);
    for (const { address, change } of changes) {
      for (const action of change.actions) {
        await clock.sleep(20 + clock.upTo(150));
        if (this.setting.interrupt.aborted || runner.world.cloudFails()) return { code: 1 };
        const id = action === "create" ? `${address}-${clock.uuid()}` : present[address].id;
        if (action === "create") checks.beforeCreating(runner, address);
        if (action === "delete") {
          cloud.delete(id);
          delete present[address];
        } else {
          present[address] = { ...change.after, id };
          cloud.set(id, { owner: runner.owner, address, attributes: present[address], madeBy: runner });
        }
        this.save();
      }
    }
    this.save();
    return {};
  }
}

async function perform(setting, [verb, ...flags]) {
  if (verb === "version") return { stdout: '{"terraform_version":"1.0.0"}' };
  if (["init", "validate", "state"].includes(verb)) return {};
  const workspace = new Workspace(setting);
  const { runner, present, variables } = workspace;
  if (verb === "show") {
    const plan = flags.includes("-json") ? { format_version: "1.0", resource_changes: runner.plan } : runner.plan;
    return { stdout: JSON.stringify(plan) };
  }
  const changes = changesOf(present, verb === "destroy" ? {} : declared(variables));
  if (verb !== "plan") return workspace.carryOut(flags.includes("-auto-approve") ? changes : runner.plan);
  const refreshing = flags.includes("-refresh-only");
  const vanished = Object.keys(present).length < workspace.state.resources.length;
  runner.plan = refreshing ? [] : changes;
  return { code: runner.plan.length > 0 || vanished ? 2 : 0 };
}

/** What lib/runner gets in place of OpenTofu. */
export async function runRuntime(setting, args) {
  if (setting.interrupt.aborted) throw new Stop("interrupted", "The run was told to stop.");
  return { code: 0, killed: false, stdout: "", stderr: "", ...(await perform(setting, args)) };
}
