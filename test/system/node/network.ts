import { addBridge, addHost, forward, hosts, ipBatch } from "../lab/network.ts";

export const NODE_IP = "10.88.0.1";
const SERVICE_IP = "10.96.0.1";

/** Makes the pods' bridge, and does what kube-proxy would for the Service "kubernetes". */
export async function startNetwork(apiPort) {
  await addBridge("cni0", NODE_IP, 22);
  await ipBatch([`address add ${SERVICE_IP}/32 dev lo`]);
  addHost("lab", NODE_IP);
  for (const name of ["kubernetes.default.svc.cluster.local", "impostor.test"]) addHost(name, SERVICE_IP);
  forward({ host: SERVICE_IP, port: 443 }, () => [{ host: "127.0.0.1", port: apiPort }]);
}

/** The pods' resolver. It returns the list of what it has been asked, each as `address name`. */
export async function startResolver() {
  const asked = [];
  const answer = (socket, query, port, address) => {
    const labels = [];
    let end = 12;
    for (; query[end]; end += query[end] + 1) labels.push(query.toString("latin1", end + 1, end + 1 + query[end]));
    const name = labels.join(".").toLowerCase();
    asked.push(`${address} ${name}`);
    const ip = query.readUInt16BE(end + 1) === 1 && hosts.get(name);
    const header = [0x85, hosts.has(name) ? 0x80 : 0x83, 0, 1, 0, ip ? 1 : 0, 0, 0, 0, 0];
    const record = ip ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 30, 0, 4, ...ip.split(".").map(Number)] : [];
    socket.send(Buffer.from([query[0], query[1], ...header, ...query.subarray(12, end + 5), ...record]), port, address);
  };
  (await Bun.udpSocket({ hostname: NODE_IP, port: 53, socket: { data: answer } })).unref();
  return asked;
}
