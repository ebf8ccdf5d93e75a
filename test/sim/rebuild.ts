import { ANNOTATION } from "../../lib/api/keys.ts";
import { timestamp } from "../../lib/encoding/text.ts";
import { StoreError } from "../../lib/store/bucket.ts";
import { CLUSTER_REF, ModelBucket } from "./bucket.ts";
import { manifestsOf } from "./cluster-copier.ts";
import { key } from "./names.ts";

function createMissing(site, manifests, paused) {
  for (const { name, spec, ownerSpec } of manifests) {
    if (site.object(name) || (name !== "c" && !site.cluster())) continue;
    if (name === "cp") {
      site.api.patch("clusters", key("c"), { spec: { controlPlaneRef: ownerSpec.controlPlaneRef } });
      site.addOwned(name, site.cluster().metadata, spec);
    } else if (!site.owner(name)) site.add(name, spec, name === "c" ? { ...ownerSpec, paused } : ownerSpec);
  }
}

/** One run of `ctl recover`. Returns false if the store has nothing to recover. */
async function runRecover(world, site, client, progress) {
  const owner = await client.readOwner(CLUSTER_REF);
  const here = site.cluster()?.metadata;
  if (here && here.uid === owner.value?.uid && !progress.paused) return true;
  const states = await Array.fromAsync(client.states(CLUSTER_REF));
  const live = states.filter(({ index }) => !index.ended).map(({ name }) => name);
  const lineages = site.objects().map(({ metadata }) => metadata.annotations?.[ANNOTATION.lineage]);
  const retained = states.some(({ index }) => index.ended?.how === "retained" && lineages.includes(index.lineage));
  if ((live.length === 0 && !retained) || site.cluster()?.metadata.deletionTimestamp) return false;
  const destroyed = states.filter(({ index }) => index.ended?.how === "destroyed").map(({ name }) => name);
  const { newest, byName } = world.copiedObjects;
  const copied = [...byName.values()].filter(
    ({ name }) =>
      name === "c" || live.includes(name) || (newest.some((one) => one.name === name) && !destroyed.includes(name)),
  );
  progress.paused = true;
  site.pause(true);
  if (live.length > 0) createMissing(site, copied, true);
  if (!site.cluster()) return false;
  await world.clock.sleep(world.clock.upTo(400));
  const since = timestamp(world.clock.now);
  const { uid } = site.cluster().metadata;
  if (owner.value?.uid !== uid || !owner.value.used)
    await client.writeOwner(CLUSTER_REF, { version: 1, uid, since, used: true }, owner);
  for (const { metadata } of site.objects()) site.annotate(metadata.name, { [ANNOTATION.storeOwner]: null });
  world.count("recovered");
  return true;
}

/** As a user does, who runs it again until it completes. Where there is nothing to recover, `otherwise` is applied. */
export async function recover(world, otherwise = []) {
  const { site, clock } = world;
  const { client } = new ModelBucket(site, "ctl");
  const progress = { paused: false };
  world.moving = true;
  for (let done = false; !done; ) {
    try {
      if (!(await runRecover(world, site, client, progress))) createMissing(site, otherwise);
      done = true;
    } catch (error) {
      if (!(error instanceof StoreError)) return world.violate("model", error.stack);
      await clock.sleep(3000);
    }
  }
  if (progress.paused) site.pause(false);
  world.moving = false;
}

/** People turn to an empty management cluster. The `old` one is dead, running, or running and cut off from the bucket. */
export function rebuild(world, { from, old }) {
  const { site, clock } = world;
  if (!world.storeChecks.knowsEveryState() || world.damaged.size > 0) return;
  const applied = site.cluster()?.metadata.deletionTimestamp
    ? []
    : manifestsOf(site, (owner) => !owner.deletionTimestamp);
  const git = applied.map((one) => ({ ...one, spec: { ...one.spec, providerID: undefined } }));
  world.count(`rebuilt from ${from}, the old one ${old}`);
  world.formerSites.push(site);
  if (old === "dead") site.die();
  if (old === "cut off") site.cutOffUntil = clock.now + 40_000;
  world.site = site.successor();
  if (from === "git") createMissing(world.site, git);
  else void recover(world, git);
}
