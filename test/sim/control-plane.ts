import fc from "fast-check";
import { LABEL } from "../../lib/api/keys.ts";
import { GROUP } from "../../lib/api/kinds.ts";
import { workloadTarget } from "../../lib/kinds/kubeconfig.ts";
import { key, kindOf } from "./names.ts";

/** Of a token, in milliseconds. */
const LIFETIME = 120_000;
const FOREIGN = btoa("another's kubeconfig");
const KUBECONFIG = key("c-kubeconfig");

const minorOf = (version) => Number(version?.split(".")[1] ?? 0);

function addControlPlane(world, { foreign }) {
  const { site, damaged } = world;
  const cluster = site.cluster();
  if (!cluster || cluster.metadata.deletionTimestamp || site.object("cp") || damaged.has("cp")) return;
  if (foreign && !site.api.get("secrets", KUBECONFIG))
    site.api.create("secrets", {
      metadata: { ...KUBECONFIG, labels: { [LABEL.clusterName]: "c" } },
      data: { value: FOREIGN },
    });
  const controlPlaneRef = { apiGroup: GROUP, kind: kindOf("cp"), name: "cp" };
  site.api.patch("clusters", key("c"), { spec: { controlPlaneRef } });
  site.addOwned("cp", cluster.metadata, {
    version: `v1.${world.minor}.1`,
    variables: { lifetime: LIFETIME },
    writeOutputsToSecret: { name: "outputs", outputs: ["kubeconfig"] },
    applyPolicy: site.object("c")?.spec.applyPolicy,
  });
}

/** The pool is asked at the same time, as when both are in one commit. */
function upgrade(world) {
  const { site } = world;
  if (!site.object("cp") || site.cluster().metadata.deletionTimestamp) return;
  const version = `v1.${++world.minor}.1`;
  if (site.api.get("machinepools", key("p")))
    site.api.patch("machinepools", key("p"), { spec: { template: { spec: { version } } } });
  site.patch("cp", { spec: { version } });
}

/** As a user does who is told of the conflict. */
export function deleteForeignKubeconfig(world) {
  const { api } = world.site;
  if (api.get("secrets", KUBECONFIG)?.data.value !== FOREIGN) return;
  world.count("foreign kubeconfig");
  world.deletingForeign = true;
  api.delete("secrets", KUBECONFIG);
  world.deletingForeign = false;
}

export const CONTROL_PLANE_ACTIONS = { "add control plane": addControlPlane, upgrade };

const name = fc.constant("cp");
const later = fc.oneof(
  { weight: 5, arbitrary: fc.record({ act: fc.constant("upgrade") }) },
  fc.record({ act: fc.constantFrom("check", "lose status", "retain"), name }),
  fc.record({ act: fc.constant("damage"), name, foreign: fc.boolean() }),
  fc.record({ act: fc.constant("cloud misleads"), name, which: fc.nat(1) }),
  fc.record({ act: fc.constant("add control plane"), foreign: fc.boolean() }),
);

/** Gives a schedule's steps a control plane and a pool, and further steps that concern those. */
export const withControlPlane = fc
  .tuple(fc.boolean(), fc.array(fc.tuple(fc.nat(20), fc.constantFrom(0, 900, 15_000), later), { maxLength: 5 }))
  .map(([foreign, further]) => (steps) => [
    { wait: 0, act: "add control plane", foreign },
    { wait: 0, act: "add pool" },
    ...further.reduce((all, [at, wait, step]) => all.toSpliced(at, 0, { wait, ...step }), steps),
  ]);

export function checkVersionSkew(world, { name, owner }, changes) {
  const { after, before } = changes.find(({ address }) => address === "template")?.change ?? {};
  if (owner !== "p" || !after?.tag) return;
  const running = world.checks.resourcesOf("cp").find(({ address }) => address === "api")?.attributes.tag;
  if (after.tag !== before?.tag) world.count("pool upgraded");
  if (minorOf(after.tag) > minorOf(running))
    world.violate("control plane first", `${name} applies ${after.tag}, and the control plane runs ${running}`);
}

export function checkDestroyOrder(world, { name, owner, request, site }) {
  if (request.op !== "destroy" || !["c", "cp"].includes(owner)) return;
  if (owner === "cp") world.count("control plane destroyed");
  const left = site.objects().find(({ metadata }) => !["c", owner].includes(metadata.name));
  if (left) world.violate("deletion order", `${name} starts while ${left.metadata.name} exists`);
}

export function checkKubeconfigWrite(world, before, after) {
  if (before?.metadata.name !== KUBECONFIG.name) return;
  if (after ? after.data.value === before.data.value : world.deletingForeign || world.moving) return;
  if (before.data.value === FOREIGN) world.violate("no foreign Secret overwritten", KUBECONFIG.name);
  else if (after) world.count("kubeconfig renewed");
}

/** Watches the kubeconfig for longer than a token lives, and then asks for one that needs no renewal. */
export async function checkRenewal(world) {
  const { site, clock } = world;
  for (const end = clock.now + LIFETIME; clock.now <= end; await world.advance(5000)) {
    const secret = site.api.get("secrets", KUBECONFIG);
    const expiry = secret && workloadTarget(secret).user.token.split(" ")[1];
    if (!(Date.parse(expiry) > clock.now)) world.violate("kubeconfig unexpired", `it is good until ${expiry}`);
  }
  site.patch("cp", { spec: { variables: { lifetime: 0 } } });
}
