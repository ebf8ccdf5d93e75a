import fc from "fast-check";
import { ADDON } from "../../../lib/api/addons.ts";
import { ANNOTATION } from "../../../lib/api/keys.ts";
import { delay, pick, processFaults, small, stepOf } from "../steps.ts";
import { CRASHING, manifestText, PARTS, REFUSED } from "./manifests.ts";
import { ADDONS, SETS } from "./site.ts";

export const CLUSTERS = ["w0", "w1", "w2"];
/** What each add-on or set may depend on. Add-ons that are in no set go to the first cluster. */
const DEPENDENCIES = { a: ["b", "net"], b: ["a"], cmd: ["a"], net: [], helm: ["net"] };
const SET_NAMES = ["net", "helm"];
/** These run commands, and only the first has a deleteCmd. */
const COMMANDS = ["cmd", "helm"];
const WATCHED = [ADDONS, ADDONS, SETS, "clusters", "configmaps", "secrets", "jobs", "pods"];

const pluralOf = (name) => (SET_NAMES.includes(name) ? SETS : ADDONS);

export function writeSource({ site }, { name, ...content }) {
  const metadata = { labels: { [ADDON.source]: "true" } };
  site.write("configmaps", name, { metadata, data: { yaml: manifestText(name, content) } });
}

export function flipSwitch({ site }, { name, off }) {
  site.write("configmaps", `${name}-switch`, { data: { off } });
}

/** The fields of a spec that say what to apply. With `sourced`, the source is written too. */
export function contentOf(world, { name, sourced, parts = [], value = "0" }) {
  if (COMMANDS.includes(name)) {
    const args = ["apply", manifestText(name, { parts: [], value })];
    if (name !== "cmd") return { commandImage: "command", applyCmd: { args } };
    return { commandImage: "command", applyCmd: { args: [...args, "undoable"] }, deleteCmd: { args: ["delete"] } };
  }
  if (!sourced) return { yaml: manifestText(name, { parts, value }) };
  writeSource(world, { name, parts, value });
  return { yamlFrom: [{ configMapRef: { name } }] };
}

/** Replaces the spec of an add-on, or the template of a set, as an apply of its manifest does. */
export function editSpec({ site }, plural, name, edit) {
  const object = site.get(plural, name);
  const { spec } = object;
  const next = plural === SETS ? { ...spec, template: { spec: edit(spec.template.spec) } } : edit(spec);
  site.api.replace(plural, object, { ...object, spec: next });
}

function declare(world, { name, after, switched, ...content }) {
  const { site } = world;
  const dependency = DEPENDENCIES[name][after];
  if (switched && !site.get("configmaps", `${name}-switch`)) flipSwitch(world, { name, off: "false" });
  const spec = {
    ...contentOf(world, { name, ...content }),
    dependsOn: dependency && [{ name: dependency }],
    disableSource: switched ? { configMap: { name: `${name}-switch`, key: "off" } } : undefined,
  };
  const plural = pluralOf(name);
  if (plural === ADDONS) spec.clusterName = CLUSTERS[0];
  if (site.get(plural, name)) editSpec(world, plural, name, () => spec);
  else if (plural === ADDONS) site.write(ADDONS, name, { spec });
  else
    site.write(SETS, name, {
      spec: { clusterSelector: { matchLabels: { tier: "x" } }, maxUpdate: 1, template: { spec } },
    });
}

/** Deletes it, and declares it again as soon as it is gone. */
async function replace(world, args) {
  const { site, clock } = world;
  const plural = pluralOf(args.name);
  site.remove(plural, args.name);
  for (let polls = 0; polls < 50 && site.get(plural, args.name); polls++) await clock.sleep(300);
  declare(world, args);
}

function addCluster({ site, clock }, { cluster, tier, delay }) {
  site.addCluster(cluster, { tier });
  clock.after(delay, () => site.initialize(cluster));
}

async function recreateCluster(world, args) {
  world.site.deleteCluster(args.cluster);
  await world.clock.sleep(2100);
  world.count("workload cluster recreated");
  addCluster(world, args);
}

export function pause({ site }, { plural, name, on }) {
  const annotations = { [ANNOTATION.paused]: on ? "" : null };
  site.patch(plural, name, plural === "clusters" ? { spec: { paused: on } } : { metadata: { annotations } });
}

function editMember(world, { cluster, value }) {
  const name = `net-${cluster}`;
  const edit = ({ yamlFrom: _, ...spec }) => ({ ...spec, ...contentOf(world, { name: "net", value }) });
  if (world.site.get(ADDONS, name)) editSpec(world, ADDONS, name, edit);
}

/** Someone deletes an object from a workload cluster, which only a repair undoes. */
function deleteApplied({ site }, { cluster, which }) {
  const workload = site.workloads.get(cluster);
  const object = workload && pick(workload.api.list("deployments"), which);
  if (!object) return;
  workload.doubted.add(object.metadata.name);
  workload.delete(object);
}

const troubles =
  (field) =>
  ({ site, clock }, { cluster, delay }) => {
    if (site.workloads.has(cluster)) site.workloads.get(cluster)[field] = clock.now + delay;
  };

const name = fc.constantFrom("a", "a", "b", "cmd", "net", "net", "helm");
const set = fc.constantFrom(...SET_NAMES);
const cluster = fc.constantFrom(...CLUSTERS);
const member = fc.tuple(set, cluster).map((parts) => parts.join("-"));
const tier = fc.constantFrom("x", "x", "y");
const value = fc.constantFrom("0", "1", "2", "0", "1", "2", REFUSED, CRASHING);
const content = { parts: fc.subarray(PARTS, { maxLength: 3 }), value };
const sourced = fc.constantFrom("a", "b", "net");
const seldom = fc.constantFrom(false, false, true);
const declared = { name, ...content, sourced: seldom, after: small, switched: seldom };
const pausing = (plural, name) => [1, { plural: fc.constant(plural), name, on: fc.boolean() }, pause];

/** Each with its weight and the arbitraries of its arguments. */
const ACTIONS = {
  declare: [14, declared, declare],
  replace: [3, declared, replace],
  delete: [3, { name }, ({ site }, { name }) => site.remove(pluralOf(name), name)],
  "edit source": [3, { name: sourced, ...content }, writeSource],
  "delete source": [1, { name: sourced }, ({ site }, { name }) => site.remove("configmaps", name)],
  switch: [3, { name, off: fc.constantFrom("true", "true", "false", "maybe") }, flipSwitch],
  "edit set": [
    4,
    { name: set, maxUpdate: fc.constantFrom(1, 2), deletionPolicy: fc.constantFrom("Retain", "Remove", "Remove") },
    ({ site }, { name, ...spec }) => site.patch(SETS, name, { spec }),
  ],
  "edit selector": [
    1,
    { name: set, tier },
    ({ site }, { name, tier }) => site.patch(SETS, name, { spec: { clusterSelector: { matchLabels: { tier } } } }),
  ],
  "edit member": [1, { cluster, value }, editMember],
  "delete member": [1, { name: member }, ({ site }, { name }) => site.remove(ADDONS, name)],
  "pause add-on": pausing(ADDONS, fc.oneof(name, member)),
  "pause set": pausing(SETS, set),
  "pause cluster": pausing("clusters", cluster),
  "lose status": [
    1,
    { name: fc.oneof(name, member) },
    ({ site }, { name }) => site.patch(pluralOf(name), name, { status: null }),
  ],
  label: [
    3,
    { cluster, tier },
    ({ site }, { cluster, tier }) => site.patch("clusters", cluster, { metadata: { labels: { tier } } }),
  ],
  "add cluster": [1, { cluster, tier, delay }, addCluster],
  "delete cluster": [1, { cluster }, ({ site }, { cluster }) => site.deleteCluster(cluster)],
  "recreate cluster": [1, { cluster, tier, delay }, recreateCluster],
  "delete applied": [1, { cluster, which: small }, deleteApplied],
  outage: [2, { cluster, delay }, troubles("downUntil")],
  "sick pods": [1, { cluster, delay }, troubles("sickUntil")],
  ...processFaults(WATCHED),
};

export function perform(world, { act, wait: _, ...args }) {
  ACTIONS[act][2](world, args);
}

const first = fc.record({ wait: fc.constant(0), act: fc.constant("declare"), ...declared });

/** Each begins with a few add-ons, so that its other steps have something to act on. */
export const addonSchedules = fc
  .record({
    first: fc.array(first, { minLength: 1, maxLength: 3 }),
    steps: fc.array(stepOf(ACTIONS), { maxLength: 25, size: "max" }),
    timing: fc.nat(),
  })
  .map(({ first, steps, timing }) => ({ steps: [...first, ...steps], timing }));
