import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseOrUndefined } from "../../../../lib/encoding/json.ts";
import { scratch } from "../../../support/programs.ts";
import { startRegistry } from "../../../support/registry.ts";
import { MachineHost } from "../../lab/machine/host.ts";
import { forward } from "../../lab/network.ts";
import { ManagedServer } from "./managed.ts";

/** Undefined while a module is writing or replacing the file. */
function read(file) {
  try {
    return parseOrUndefined(readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
}

/**
 * What the suite's modules talk to. A file in `groups` is a group of machines, which the cloud describes in a file of
 * the same name in `status`. A file in `balancers` is a load balancer for the groups that name it. A file in `servers` is
 * a managed control plane, and one in `node-groups` has its Nodes.
 */
class Cloud {
  directory = scratch("cloud");
  groups = new Map();
  balancers = new Map();
  servers = new Map();

  constructor(host) {
    this.host = host;
    for (const folder of ["groups", "settings", "status", "balancers", "servers", "node-groups"])
      mkdirSync(join(this.directory, folder));
  }

  names(folder) {
    return readdirSync(join(this.directory, folder)).map((file) => basename(file, ".json"));
  }
  path(folder, name) {
    return join(this.directory, folder, `${name}.json`);
  }

  async resize(name, { size, balancer, userData }) {
    const group = this.groups.getOrInsert(name, { balancer, members: [] });
    while (group.members.length > size) await this.host.remove(group.members.pop().providerId);
    while (group.members.length < size) {
      const hostname = `node-${crypto.randomUUID().slice(0, 8)}`;
      const machine = { hostname, providerId: `lab://${hostname}`, userData: Buffer.from(userData, "base64") };
      group.members.push(await this.host.boot(machine));
    }
    const instances = group.members.map(({ providerId, ip, running }) => ({
      providerId,
      ip,
      state: running ? "running" : "stopped",
    }));
    this.report(name, { size, instances });
  }

  report(name, status) {
    writeFileSync(join(this.directory, "status.new"), JSON.stringify(status));
    renameSync(join(this.directory, "status.new"), this.path("status", name));
  }

  async reconcileGroups() {
    const wanted = this.names("groups");
    for (const name of [...this.groups.keys()].filter((name) => !wanted.includes(name))) {
      await this.resize(name, { size: 0 });
      rmSync(this.path("status", name));
      this.groups.delete(name);
    }
    for (const name of wanted) {
      const group = read(this.path("groups", name));
      const settings = group?.settings ? read(group.settings) : group;
      if (settings) await this.resize(name, settings);
    }
  }

  reconcileBalancers() {
    const wanted = this.names("balancers");
    for (const [name, server] of [...this.balancers].filter(([name]) => !wanted.includes(name))) {
      server.close();
      this.balancers.delete(name);
    }
    for (const name of wanted.filter((name) => !this.balancers.has(name))) {
      const address = read(this.path("balancers", name));
      const targets = () =>
        [...this.groups.values()]
          .flatMap(({ balancer, members }) => (balancer === name ? members : []))
          .map(({ ip }) => ({ host: ip, port: 6443 }));
      if (address) this.balancers.set(name, forward(address, targets));
    }
  }

  async reconcileServers() {
    const wanted = this.names("servers");
    for (const [name, server] of [...this.servers].filter(([name]) => !wanted.includes(name))) {
      await server.stop();
      rmSync(this.path("status", name));
      this.servers.delete(name);
    }
    for (const name of wanted) {
      const [server, group] = [this.servers.get(name), read(this.path("node-groups", name))];
      if (!server) this.report(name, await this.servers.getOrInsert(name, new ManagedServer()).start());
      else if (group) await server.setNodes(group);
    }
  }

  /** The provider IDs of the machines of a namespace's cluster. */
  machinesOf(namespace) {
    return [...this.groups]
      .flatMap(([name, { members }]) => (name.startsWith(`${namespace}-`) ? members : []))
      .map(({ providerId }) => providerId)
      .sort();
  }

  /** Every file and load balancer of a namespace's cluster. */
  resourcesOf(namespace) {
    const files = readdirSync(this.directory, { recursive: true });
    return [...files, ...this.balancers.keys()].filter((name) => basename(name).startsWith(namespace)).sort();
  }

  /** Until the suite's files are removed. */
  async repeat(reconcile) {
    while (existsSync(this.directory)) {
      await reconcile();
      await Bun.sleep(300);
    }
  }
}

let started: Promise<Cloud> | undefined;

export function theCloud() {
  started ??= (async () => {
    const cloud = new Cloud(await MachineHost.start(await startRegistry()));
    for (const reconcile of [cloud.reconcileBalancers, cloud.reconcileGroups, cloud.reconcileServers])
      void cloud.repeat(reconcile.bind(cloud));
    return cloud;
  })();
  return started;
}
