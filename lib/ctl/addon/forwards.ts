import { once } from "node:events";
import { type AddressInfo, createServer, isIPv4, isIPv6, type Server, type Socket } from "node:net";
import type { ApplySpec } from "../../api/addons.ts";
import { canonicalJson } from "../../encoding/json.ts";
import { compareText } from "../../encoding/text.ts";
import type { Pod } from "../../kube/builtin.ts";
import { messageOf } from "../../kube/errors.ts";
import type { PortForwarder } from "../../kube/port-forward.ts";
import type { AddonLogger } from "./logger.ts";

type Forward = NonNullable<ApplySpec["portForwardTemplateSpec"]>["forwards"][number];

/** No name but localhost is trusted to mean this machine. */
function addressOf({ host }: Forward): string {
  return !host || host === "localhost" ? "127.0.0.1" : host;
}

/** An object in a cluster must not be able to open a workstation's port to the network. */
export function requireLoopback(name: string, { portForwardTemplateSpec }: ApplySpec): void {
  const open = portForwardTemplateSpec?.forwards
    .map(addressOf)
    .find((address) => address !== "::1" && !(isIPv4(address) && address.startsWith("127.")));
  if (open)
    throw new Error(`${name} would listen on ${open}, which other machines may reach; pass --expose to allow that`);
}

export function newestRunningPod(found: Pod[]): Pod | undefined {
  const age = ({ metadata }: Pod): string => `${metadata.creationTimestamp} ${metadata.name}`;
  return found
    .filter(({ metadata, status }) => status?.phase === "Running" && !metadata.deletionTimestamp)
    .sort((a, b) => compareText(age(a), age(b)))
    .at(-1);
}

function linkOf({ address, port }: AddressInfo, path = ""): string {
  return `http://${isIPv6(address) ? `[${address}]` : address}:${port}/${path.replace(/^\//, "")}`;
}

/** The local ports of one add-on. They stay open while the pod behind them changes. */
export class PortForwards {
  private readonly servers = new Map<string, Server>();
  private readonly clients = new Set<Socket>();
  private route?: { forwarder: PortForwarder; pod: Pod["metadata"] };

  constructor(private readonly logger: AddonLogger) {}

  /** Keeps the ports that are still wanted, and tries again those that could not be opened. */
  async listen(forwards: Forward[]): Promise<void> {
    const wanted = new Map(forwards.map((forward) => [canonicalJson(forward), forward]));
    for (const [key, server] of this.servers) {
      if (wanted.has(key)) continue;
      server.close();
      this.servers.delete(key);
    }
    for (const [key, forward] of wanted) if (!this.servers.has(key)) await this.open(key, forward);
  }

  moveTo(forwarder: PortForwarder, pod: Pod["metadata"] | undefined): void {
    const moved = pod?.uid !== this.route?.pod.uid;
    this.route = pod && { forwarder, pod };
    if (!moved) return;
    for (const client of this.clients) client.destroy();
    this.logger.info(pod ? `Forwarding to the pod ${pod.name}.` : "No pod is running to forward to.");
  }

  stop(): void {
    for (const server of this.servers.values()) server.close();
    for (const client of this.clients) client.destroy();
    this.servers.clear();
    this.route = undefined;
  }

  private async open(key: string, forward: Forward): Promise<void> {
    const { containerPort, localPort = 0, name, path } = forward;
    const server = createServer({ allowHalfOpen: true, pauseOnConnect: true }, (client) =>
      this.serve(client, containerPort),
    );
    this.servers.set(key, server);
    try {
      await once(server.listen(localPort, addressOf(forward)), "listening");
      const link = linkOf(server.address() as AddressInfo, path);
      this.logger.info(`${name ? `${name}: ` : ""}${link} forwards to port ${containerPort}.`);
    } catch (error) {
      this.servers.delete(key);
      const why = (error as { code?: string }).code === "EADDRINUSE" ? "it is in use" : messageOf(error);
      this.logger.warn(
        `Cannot listen on port ${localPort} of ${addressOf(forward)}: ${why}; a localPort of 0 picks a free one.`,
      );
    }
  }

  private serve(client: Socket, port: number): void {
    const { route, logger } = this;
    this.clients.add(client);
    // A client that leaves abruptly is no fault of the forward.
    client.on("error", () => {}).on("close", () => this.clients.delete(client));
    if (route)
      route.forwarder
        .carry(client, route.pod, port)
        .catch((error) => logger.warn(`Cannot forward to port ${port} of ${route.pod.name}: ${messageOf(error)}`));
    else {
      client.destroy();
      logger.warn(`Cannot forward to port ${port}: no pod is running.`);
    }
  }
}
