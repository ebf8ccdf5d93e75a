import { selfSigned } from "../../../support/certificates.ts";
import { GATEWAY } from "../../lab/machine/host.ts";
import { addHost, forward } from "../../lab/network.ts";
import { REGION } from "./moto.ts";

export const providerIdOf = ({ placement, instanceId }) => `aws:///${placement.availabilityZone}/${instanceId}`;

/**
 * Does what moto does not: it boots each instance from its user data, serves the load balancer, and lets the instances
 * reach S3. It returns only if it fails.
 */
export async function runInstances(moto, host) {
  const tls = await selfSigned("s3", `DNS:*.s3.${REGION}.amazonaws.com`);
  const fromBucket = ({ url }) => fetch(`${moto.url}/${new URL(url).hostname.split(".")[0]}${new URL(url).pathname}`);
  Bun.serve({ hostname: GATEWAY, port: 443, tls, fetch: fromBucket }).unref();
  let targets = [];
  forward({ host: GATEWAY, port: 6443 }, () => targets);

  for (; ; await Bun.sleep(2000)) {
    const balancers = await moto.list("elasticloadbalancing", "DescribeLoadBalancers", "LoadBalancers");
    const { Buckets } = await moto.request("s3", "/");
    const names = [
      ...balancers.map(({ DNSName }) => DNSName),
      ...[Buckets?.Bucket ?? []].flat().map(({ Name }) => `${Name}.s3.${REGION}.amazonaws.com`),
    ];
    for (const name of names) addHost(name, GATEWAY);

    const instances = new Map((await moto.instances()).map((instance) => [providerIdOf(instance), instance]));
    for (const providerId of host.machines.keys()) if (!instances.has(providerId)) await host.remove(providerId);
    for (const [providerId, instance] of instances) {
      if (host.machines.has(providerId)) continue;
      const files = { "etc/ssl/certs/ca-certificates.crt": tls.cert };
      await host.boot({
        providerId,
        hostname: instance.privateDnsName,
        userData: await moto.userData(instance),
        files,
      });
    }

    const [group] = await moto.list("elasticloadbalancing", "DescribeTargetGroups", "TargetGroups");
    const members = group
      ? await moto
          .list("elasticloadbalancing", "DescribeTargetHealth", "TargetHealthDescriptions", {
            TargetGroupArn: group.TargetGroupArn,
          })
          .catch(() => [])
      : [];
    targets = [...host.machines.values()]
      .filter(({ providerId }) => members.some(({ Target }) => providerId.endsWith(`/${Target.Id}`)))
      .map(({ ip }) => ({ host: ip, port: 6443 }));
  }
}
