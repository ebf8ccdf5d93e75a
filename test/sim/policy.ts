import fc from "fast-check";
// Loaded before the clock is replaced, so that no step waits for a file.
import { ANNOTATION } from "../../lib/api/keys.ts";
import { deniesPlan } from "../../lib/workspace/policy/verdicts.ts";
import { key, kindOf } from "./names.ts";
import "../../lib/policy/validate.ts";

const POLICY = { name: "policy" };
const MINUTE = 60_000;
/** A retry, a lost result or a restore may each have the same plan denied again. A loop would have no end. */
const MAX_DENIALS = 12;

/** A cluster's network with the tag 2, a pool of three, and any machine's server. */
const WHEN = `plan.resource_changes.exists(r, r.change.actions != ["no-op"] && (r.address == "server" ||
  r.address in ["network", "group"] && r.change.after.tag == (r.address == "group" ? 3 : 2)))`;
const concerns = ({ address, change }) =>
  address === "server" ||
  (["network", "group"].includes(address) && change.after.tag === (address === "group" ? 3 : 2));

/** Every odd minute. */
const FREEZE = { name: "odd", type: "Freeze", schedule: "1-59/2 * * * *", duration: "1m" };
const isFrozen = (time) => Math.floor(time / MINUTE) % 2 === 1;

function specOf({ action, freeze }) {
  const rule = action === "Error" ? { when: "plan.missing", action: "Warn" } : { when: WHEN, action };
  return { rules: [{ name: "rule", message: "no", ...rule }], windows: freeze ? [FREEZE] : [] };
}

/** Also for the target of a move. */
export function installPolicy({ api }, policy) {
  const exists = api.get("terraformpolicies", POLICY);
  if (policy && exists) api.patch("terraformpolicies", POLICY, { spec: specOf(policy) });
  else if (policy) api.create("terraformpolicies", { metadata: POLICY, spec: specOf(policy) });
  else if (exists) api.delete("terraformpolicies", POLICY);
}

function setPolicy(world, { action, freeze }) {
  world.policy = action && { action, freeze, since: world.clock.now, denials: new Map() };
  installPolicy(world.site, world.policy);
}

/** As the policy's owner does in the end. Approvals and freezes stay, since those end. */
export function relaxPolicy(world) {
  if (["Deny", "Error"].includes(world.policy?.action)) setPolicy(world, { ...world.policy, action: "Warn" });
}

/** As a user does who tries to get past a denial. */
function insist({ site }) {
  for (const { metadata, status } of site.objects())
    if (status?.deniedPlan)
      site.annotate(metadata.name, { [ANNOTATION.approvePlan]: status.deniedPlan.planHash, [ANNOTATION.run]: "retry" });
}

/** To the version that the control plane has already. */
function upgradePool({ site, minor }) {
  site.api.patch("machinepools", key("p"), { spec: { template: { spec: { version: `v1.${minor}.1` } } } });
}

export const POLICY_ACTIONS = { "set policy": setPolicy, insist, "upgrade pool": upgradePool };

const anyPolicy = fc.record({
  act: fc.constant("set policy"),
  action: fc.constantFrom("Deny", "RequireApproval", "Warn", "Error", undefined),
  freeze: fc.boolean(),
});
const later = fc.oneof(
  anyPolicy,
  fc.record({ act: fc.constantFrom("edit tag", "scale"), to: fc.constant(2) }),
  fc.record({ act: fc.constantFrom("insist", "answer", "rotate token") }),
  fc.constant({ act: "stale cache", which: 0, plural: "terraformpolicies", delay: 40_000 }),
);

/** Gives a schedule's steps a pool and a policy, and further steps that concern those. */
export const withPolicy = fc
  .tuple(
    anyPolicy,
    fc.array(fc.tuple(fc.nat(20), fc.constantFrom(0, 900, 15_000, 30_000), later), { minLength: 3, maxLength: 8 }),
  )
  .map(([first, further]) => (steps) => [
    { wait: 0, act: "add pool" },
    { wait: 15_000, ...first },
    ...further.reduce((all, [at, wait, step]) => all.toSpliced(at, 0, { wait, ...step }), steps),
  ]);

/** A policy binds every run that was started after it was written. */
export function checkPolicyAllows(world, { name, owner, request, decidedAt, startedAt }, changes) {
  const { policy, checks } = world;
  if (!policy || policy.since >= decidedAt || request.op !== "apply" || changes.length === 0) return;
  const concerned = changes.filter(concerns);
  if (policy.action === "Error" || (policy.action === "Deny" && concerned.length > 0))
    world.violate("no denied change", `${name} applies ${JSON.stringify(changes)}`);
  if (policy.action === "RequireApproval")
    for (const change of concerned) {
      world.count("approved for a policy");
      if (!checks.isApproved(change))
        world.violate("no unapproved change", `${name} applies ${JSON.stringify(change)}`);
    }
  if (!policy.freeze || !isFrozen(Date.parse(startedAt))) return;
  const rollout = changes.some(
    ({ address, change }) => address === "template" && change.after?.tag !== change.before?.tag,
  );
  if (kindOf(owner) === "TerraformMachine" || (request.driven && !rollout)) world.count("went on in a freeze");
  else world.violate("no change in a freeze", `${name} began at ${startedAt}`);
}

export function checkDenials(world, { name, owner, request, result }) {
  if (!world.policy || !deniesPlan(result?.verdicts)) return;
  world.count("denied");
  const inputs = `${owner} ${request.inputsHash}`;
  const { denials } = world.policy;
  denials.set(inputs, (denials.get(inputs) ?? 0) + 1);
  if (denials.get(inputs) > MAX_DENIALS) world.violate("a denial starts no loop", name);
}
