import { join } from "node:path";
import { freePorts, startDetached } from "../../../../lib/sandbox/processes.ts";
import { scratch } from "../../../support/programs.ts";
import { until } from "../../../support/until.ts";
import { motoPrefix } from "../programs.ts";

export const REGION = "us-east-1";
const VERSIONS = {
  ec2: "2016-11-15",
  autoscaling: "2011-01-01",
  elasticloadbalancing: "2015-12-01",
  iam: "2010-05-08",
  sts: "2011-06-15",
};

/** Turns the `item` and `member` elements of AWS's answers into arrays. An empty list stays "". */
function withLists(node) {
  if (typeof node !== "object") return node;
  const list = node.item ?? node.member;
  if (list !== undefined) return [list].flat().map(withLists);
  return Object.fromEntries(Object.entries(node).map(([name, child]) => [name, withLists(child)]));
}

/** moto, an emulator of AWS, on loopback. */
export class Moto {
  static async start() {
    const [port] = freePorts(1);
    const cwd = scratch("moto");
    const python = join(await motoPrefix(), "bin/python");
    const { pid } = startDetached(
      [python, join(import.meta.dir, "moto-server.py"), "-H", "127.0.0.1", "-p", `${port}`],
      join(cwd, "log"),
      {
        cwd,
        env: {
          AWS_EC2_METADATA_DISABLED: "true",
          HOME: cwd,
          MOTO_IAM_LOAD_MANAGED_POLICIES: "true",
          PYTHONDONTWRITEBYTECODE: "1",
        },
      },
    );
    const moto = Object.assign(new Moto(), { pid, url: `http://127.0.0.1:${port}` });
    await until("moto", () => fetch(`${moto.url}/moto-api/`).catch(() => false));
    return moto;
  }

  /** In a lab it ends with that. */
  [Symbol.dispose]() {
    process.kill(this.pid);
  }

  /** moto reads the service and region from the signature, which it does not check. */
  async request(service, path, init = {}) {
    const authorization = `AWS4-HMAC-SHA256 Credential=test/20300101/${REGION}/${service}/aws4_request`;
    const response = await fetch(this.url + path, { ...init, headers: { authorization } });
    const text = await response.text();
    if (!response.ok) throw new Error(`moto answers ${response.status}: ${text}`);
    if (service === "eks") return JSON.parse(text);
    return withLists(Object.values(Bun.XML.parse(text.trim()))[0]);
  }

  async call(service, Action, parameters = {}) {
    const body = new URLSearchParams({ Action, Version: VERSIONS[service], ...parameters });
    const answer = await this.request(service, "/", { method: "POST", body });
    return answer[`${Action}Result`] ?? answer;
  }

  /** The list in one field of an answer. */
  async list(service, action, field, parameters = {}) {
    return (await this.call(service, action, parameters))[field] || [];
  }

  async instances() {
    const reservations = await this.list("ec2", "DescribeInstances", "reservationSet");
    return reservations
      .flatMap(({ instancesSet }) => instancesSet)
      .filter(({ instanceState }) => instanceState.name !== "terminated");
  }

  async userData({ instanceId }) {
    const { userData } = await this.call("ec2", "DescribeInstanceAttribute", {
      InstanceId: instanceId,
      Attribute: "userData",
    });
    return Buffer.from(userData.value, "base64");
  }

  /** What exists, by kind, of every kind that the modules make or that AWS makes for them. */
  async inventory() {
    const ec2 = async (action, field) =>
      (await this.list("ec2", `Describe${action}`, field)).filter(({ state }) => state !== "deleted");
    const { Buckets } = await this.request("s3", "/");
    return {
      instances: await this.instances(),
      volumes: await ec2("Volumes", "volumeSet"),
      vpcs: await ec2("Vpcs", "vpcSet"),
      subnets: await ec2("Subnets", "subnetSet"),
      routeTables: await ec2("RouteTables", "routeTableSet"),
      internetGateways: await ec2("InternetGateways", "internetGatewaySet"),
      natGateways: await ec2("NatGateways", "natGatewaySet"),
      addresses: await ec2("Addresses", "addressesSet"),
      endpoints: await ec2("VpcEndpoints", "vpcEndpointSet"),
      securityGroups: await ec2("SecurityGroups", "securityGroupInfo"),
      launchTemplates: await ec2("LaunchTemplates", "launchTemplates"),
      groups: await this.list("autoscaling", "DescribeAutoScalingGroups", "AutoScalingGroups"),
      loadBalancers: await this.list("elasticloadbalancing", "DescribeLoadBalancers", "LoadBalancers"),
      targetGroups: await this.list("elasticloadbalancing", "DescribeTargetGroups", "TargetGroups"),
      roles: await this.list("iam", "ListRoles", "Roles"),
      instanceProfiles: await this.list("iam", "ListInstanceProfiles", "InstanceProfiles"),
      eksClusters: (await this.request("eks", "/clusters")).clusters,
      buckets: [Buckets?.Bucket ?? []].flat(),
    };
  }
}
