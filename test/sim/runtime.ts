import { timestamp } from "../../lib/encoding/text.ts";
import { kubeconfigText } from "../../lib/kinds/kubeconfig.ts";
import { PLAN_FILE } from "../../lib/runner/plan.ts";
import { VALUES_FILE } from "../../lib/workspace/inputs/render.ts";

/** What each kind's module declares. A new cidr replaces a resource, and a new tag changes it in place. */
export const MODULES = {
  TerraformCluster: ({ cidr, tag }) => ({ network: { cidr, tag }, balancer: {} }),
  TerraformControlPlane: ({ kubernetes_version, lifetime }) => ({
    api: { tag: kubernetes_version },
    access: { tag: lifetime },
  }),
  TerraformMachine: () => ({ disk: {}, server: {} }),
  TerraformMachinePool: ({ bootstrap_data, captf_cluster_outputs, replicas, kubernetes_version }) => ({
    template: { cidr: atob(bootstrap_data).length, tag: kubernetes_version ?? undefined },
    group: { cidr: captf_cluster_outputs.network, tag: replicas },
    firewall: { tag: "closed" },
  }),
};

export const declared = (variables) => MODULES[variables.captf_object.kind](variables);

export const SECRET = "hush-hush";

/** As with EKS, each run gets a token of its own, and the version has no patch. */
function controlPlaneOutputs({ api, access }, startedAt) {
  if (!api || !access) return {};
  const expiry = access.tag ? timestamp(Date.parse(startedAt) + access.tag) : null;
  const target = { cluster: { server: "https://model.invalid" }, user: { token: `${SECRET} ${expiry}` } };
  return {
    control_plane_endpoint: { value: { host: "model.invalid", port: 443 } },
    kubernetes_version: { value: api.tag.replace(/\.\d+$/, "") },
    kubeconfig: { value: kubeconfigText(target), sensitive: true },
    kubeconfig_expires_at: { value: expiry },
  };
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

const valuesOf = (flags, name) => flags.filter((flag) => flag.startsWith(name)).map((flag) => flag.slice(name.length));

/** One command's view of the working directory. */
class ModelCommand {
  constructor(runner, options, flags) {
    this.options = options;
    this.runner = runner;
    this.cloud = this.runner.world.cloud;
    this.file = `${options.cwd}/terraform.tfstate`;
    this.state = runner.host.readJson(this.file);
    const files = [VALUES_FILE, ...valuesOf(flags, "-var-file=")];
    this.variables = Object.assign(...files.map((file) => runner.host.readJson(`${options.cwd}/${file}`)));
    // A destroy cannot tell a wrong "not found" from a right one, and a plan with targets reads only those.
    const misled =
      this.runner.request.op !== "destroy" && !(flags.includes(PLAN_FILE) && this.runner.vanished.length === 0);
    const found = ({ id }) => this.cloud.has(id) && !(misled && this.runner.hidden.includes(id));
    const live = Object.entries(instancesIn(this.state)).filter(([, attributes]) => found(attributes));
    this.present = Object.fromEntries(live.map(([address, { id }]) => [address, this.cloud.get(id).attributes]));
  }

  outputs() {
    return {
      health: { value: { state: "running", healthy: true } },
      provider_id: { value: this.present.server?.id },
      provider_id_list: { value: this.present.group ? [this.present.group.id] : [] },
      exports: { value: { network: this.present.network?.id } },
      ...controlPlaneOutputs(this.present, this.runner.startedAt),
    };
  }

  save() {
    const resources = Object.entries(this.present).map(([name, attributes]) => ({
      mode: "managed",
      type: "model",
      name,
      instances: [{ attributes }],
    }));
    const { serial, ...rest } = this.state;
    const next = { ...rest, resources, outputs: this.outputs() };
    if (JSON.stringify(next) === JSON.stringify(rest)) return;
    this.state = { ...next, serial: serial + 1 };
    this.runner.host.write(this.file, JSON.stringify(this.state));
  }

  async apply(changes) {
    const { runner, present, cloud } = this;
    const { clock, checks } = runner.world;
    checks.beforeChanges(runner, this.state, changes);
    for (const { address, change } of changes) {
      for (const action of change.actions) {
        if (action === "create") this.options.onLine?.(`model.${address}: Creating...`);
        if (action === "delete") this.options.onLine?.(`model.${address}: Destroying...`);
        await clock.sleep(20 + clock.upTo(150));
        if (this.options.interrupt.aborted || runner.world.cloudFails()) return { code: 1 };
        const id = action === "create" ? `${address}-${clock.uuid()}` : present[address].id;
        if (action === "create") checks.beforeCreating(runner, address);
        if (action === "delete") {
          cloud.delete(id);
          delete present[address];
        } else {
          present[address] = { ...change.after, id };
          const made = action === "create" ? { owner: runner.owner, address, madeBy: runner } : cloud.get(id);
          cloud.set(id, { ...made, attributes: present[address] });
        }
        this.save();
      }
    }
    this.save();
    return {};
  }
}

async function perform(runner, options, [verb, ...flags]) {
  if (verb === "version") return { stdout: '{"terraform_version":"1.0.0"}' };
  if (["init", "validate", "state"].includes(verb)) return {};
  const command = new ModelCommand(runner, options, flags);
  const { present, variables } = command;
  if (verb === "show") {
    const untouched = Object.keys(present).filter((address) => !runner.plan.some((one) => one.address === address));
    const resource_changes = [
      ...runner.plan,
      ...untouched.map((address) => ({ address, change: { actions: ["no-op"] } })),
    ];
    const plan = { format_version: "1.0", resource_changes, resource_drift: runner.vanished };
    return { stdout: JSON.stringify(flags.includes("-json") ? plan : runner.plan) };
  }
  const changes = changesOf(present, verb === "destroy" ? {} : declared(variables));
  if (verb !== "plan") return command.apply(flags.includes("-auto-approve") ? changes : runner.plan);
  const refreshing = flags.includes("-refresh-only");
  const targets = valuesOf(flags, "-target=");
  const aimedAt = (address) => targets.length === 0 || targets.includes(address);
  const vanished = Object.keys(instancesIn(command.state)).filter((address) => !present[address] && aimedAt(address));
  runner.vanished = vanished.map((address) => ({ address, change: { actions: ["delete"] } }));
  runner.plan = refreshing ? [] : changes.filter(({ address }) => aimedAt(address));
  const checking = refreshing || runner.request.op === "drift";
  const outputsChange = checking && JSON.stringify(command.outputs()) !== JSON.stringify(command.state.outputs);
  return { code: runner.plan.length + vanished.length > 0 || outputsChange ? 2 : 0 };
}

export async function runModelRuntime(runner, options, args) {
  return { code: 0, killed: false, stdout: "", stderr: "", ...(await perform(runner, options, args)) };
}
