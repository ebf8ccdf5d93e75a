import type { Socket } from "node:net";
import { sleep } from "./backoff.ts";
import { pods } from "./builtin.ts";
import { KubeCredentials } from "./credentials.ts";
import { type ApiTarget, proxyOf } from "./kubeconfig.ts";
import { type ObjectKey, pathOf } from "./resource.ts";

/** The first byte of each message. */
const DATA = 0;
/** The server opens each channel with the port's number. */
const GREETING_BYTES = 2;
const MAX_UNSENT_BYTES = 1024 * 1024;
const HANDSHAKE = 15_000;
/** The protocol cannot pass on that a client has finished writing, so the connection closes once the response has paused for this long. */
const LINGER = 5000;

/** Carries TCP connections to the ports of pods, each over a WebSocket of its own. */
export class PortForwarder {
  private readonly credentials: KubeCredentials;

  constructor(private readonly target: ApiTarget) {
    this.credentials = new KubeCredentials(target);
  }

  /** Takes over a paused socket that allows half-open connections, and settles when that connection is over. */
  async carry(client: Socket, pod: ObjectKey, port: number): Promise<void> {
    try {
      await relay(client, await this.open(pod, port));
    } catch (error) {
      client.destroy();
      throw error;
    }
  }

  private async open(pod: ObjectKey, port: number): Promise<Bun.WebSocket> {
    const { server } = this.target.cluster;
    const url = `${server.replace(/^http/, "ws").replace(/\/+$/, "")}${pathOf(pods, pod)}/portforward?ports=${port}`;
    const { headers, repeated, tls } = await this.credentials.authOptions();
    if (Object.keys(repeated).length > 0)
      throw new Error("a port cannot be forwarded with several as-groups, or several values of an as-user-extra");
    // Bun's types lack the false that turns the environment's proxy off.
    const proxy = proxyOf(this.target) as string | undefined;
    return new WebSocket(url, { headers, tls, proxy, protocols: ["v4.channel.k8s.io"] });
  }
}

function relay(client: Socket, tunnel: Bun.WebSocket): Promise<void> {
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const greeted = new Set<number | undefined>();
  let timer = setTimeout(() => reject(new Error("the API server does not answer")), HANDSHAKE);
  const linger = (): void => {
    clearTimeout(timer);
    if (client.readableEnded) timer = setTimeout(() => client.destroy(), LINGER);
  };
  const send = async (chunk: Buffer): Promise<void> => {
    tunnel.send(Buffer.concat([Buffer.of(DATA), chunk]));
    if (tunnel.bufferedAmount < MAX_UNSENT_BYTES) return;
    client.pause();
    // A WebSocket has no event for this.
    while (tunnel.bufferedAmount > 0 && tunnel.readyState === WebSocket.OPEN) await sleep(5);
    client.resume();
  };
  tunnel.onopen = () => {
    linger();
    client.on("data", send).on("end", linger).resume();
  };
  tunnel.onmessage = ({ data }) => {
    const [channel] = data as Buffer;
    const content = (data as Buffer).subarray(greeted.has(channel) ? 1 : 1 + GREETING_BYTES);
    greeted.add(channel);
    if (content.length === 0) return;
    if (channel !== DATA) return reject(new Error(content.toString()));
    if (client.write(content)) return linger();
    clearTimeout(timer);
    tunnel.pause();
  };
  tunnel.onerror = () =>
    reject(new Error("the API server refused or dropped the tunnel; you need permission to use pods/portforward"));
  tunnel.onclose = () => client.destroySoon();
  client.on("drain", () => {
    linger();
    tunnel.resume();
  });
  if (client.destroyed) resolve();
  client.on("close", () => resolve());
  return promise.finally(() => {
    clearTimeout(timer);
    tunnel.terminate();
  });
}
