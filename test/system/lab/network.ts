import { appendFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { mustRun } from "../../support/programs.ts";

/** Adds a bridge to the lab. Without an address of its own it would take that of a port, which comes and goes. */
export async function addBridge(name, ip, prefixLength) {
  const mac = `02:00:${Buffer.from(ip.split(".").map(Number)).toHex().match(/../g).join(":")}`;
  await ipBatch([
    `link add ${name} address ${mac} type bridge`,
    `address add ${ip}/${prefixLength} dev ${name}`,
    `link set ${name} up`,
  ]);
}

export const ipBatch = (lines, ...flags) =>
  mustRun(["ip", ...flags, "-batch", "-"], { input: `${lines.join("\n")}\n` });

/** The addresses of the names that the lab knows. */
export const hosts = new Map();

export function addHost(name, ip) {
  if (!hosts.has(name)) appendFileSync("/etc/hosts", `${ip} ${name}\n`);
  hosts.set(name, ip);
}

/** Passes each connection on to the first of the targets that takes it, as a load balancer does. */
export function forward(address, targets) {
  function pass(client, [target, ...others]) {
    if (!target) return client.destroy();
    const upstream = connect(target).once("error", () => pass(client, others));
    upstream.once("connect", () => {
      upstream.removeAllListeners("error").on("error", () => client.destroy());
      client.on("close", () => upstream.destroy());
      client.pipe(upstream).pipe(client);
    });
  }
  const server = createServer({ noDelay: true }, (client) =>
    pass(
      client.on("error", () => client.destroy()),
      targets(),
    ),
  );
  return server.listen(address).unref();
}
