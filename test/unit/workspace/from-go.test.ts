import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { sha256 } from "../../../lib/encoding/json.ts";
import { clusterAdapter } from "../../../lib/kinds/cluster.ts";
import { controlPlaneAdapter } from "../../../lib/kinds/control-plane.ts";
import { refOf } from "../../../lib/kinds/index.ts";
import { machineAdapter } from "../../../lib/kinds/machine.ts";
import { poolAdapter } from "../../../lib/kinds/pool.ts";
import { wantsRemediation } from "../../../lib/workspace/decide/apply.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { goInputsNames, recordFromGo } from "../../../lib/workspace/record/from-go.ts";
import { updateRecord } from "../../../lib/workspace/record/update.ts";
import { JobScheduler } from "../../../lib/workspace/run/scheduler.ts";
import { describeRun } from "../../../lib/workspace/run/start.ts";
import { fresh, merge, readState, rendered, settled } from "../../support/snapshots.ts";

const DIGEST = `sha256:${"7".repeat(64)}`;
const PINNED = { "image-digest": `example.test/m@${DIGEST}` };
const base64 = (value) => Buffer.from(JSON.stringify(value)).toString("base64");
const secret = (which, annotations = {}) => ({
  metadata: {
    annotations: Object.fromEntries(
      Object.entries({ image: "example.test/m:v1", ...annotations }).map(([key, value]) => [`captf.io/${key}`, value]),
    ),
  },
  data: {
    "main.tf.json": base64({ terraform: { backend: { kubernetes: {} } }, variable: { which: { sensitive: true } } }),
    "terraform.tfvars.json": base64({ which, captf_tags: {} }),
  },
});
const adopt = (found) =>
  recordFromGo(
    clusterAdapter,
    { workspace: fresh(), state: readState({ inputsHash: "h1:a" }), completed: [], ...found },
    () => ({}),
  );
const newer = (annotations) => ({ attempt: secret("attempt", annotations), applied: secret("applied", PINNED) });
const older = (annotations) => ({ attempt: secret("attempt", { ...PINNED, ...annotations }) });

describe("the record of an object of the Go provider", () => {
  test.each(
    [
      ["the older layout", older({ applied: "true" }), "attempt", DIGEST],
      ["an interrupted apply", older({ "interrupted-apply": "j" }), "attempt", undefined, "j"],
      ["an attempt that changed nothing", newer({}), "applied", DIGEST],
      ["one that may have applied", newer({ "may-have-applied": "true" }), "attempt", DIGEST],
      ["the same with a new image", newer({ "may-have-applied": "true", image: "example.test/m:v2" }), "attempt"],
      ["an unconfirmed one", newer({ "unconfirmed-apply": "true", job: "j" }), "attempt", DIGEST, "j"],
      ["one whose hash the state has", newer({ "inputs-hash": "h1:a" }), "attempt", DIGEST],
      ["one that ended after its manager", { ...newer({ job: "j" }), completed: ["j"] }, "attempt", DIGEST],
      ["a pod that died with the lock", { ...newer({}), diedLocked: "j" }, "applied", DIGEST, "j"],
      [
        "a damaged Secret",
        { attempt: secret("attempt"), applied: { ...secret("", PINNED), data: {} } },
        "attempt",
        DIGEST,
      ],
      [
        "an attempt with no state",
        { attempt: secret("attempt", { job: "j" }), state: { is: "missing" } },
        "attempt",
        undefined,
        "j",
      ],
    ].map(([what, found, which, digest, job]) => [what, found, [which, digest, job]]),
  )("%s", (_, found, expected) => {
    const { record, blobs } = adopt(found);
    const files = JSON.parse(blobs[record.inputs.blob]);
    const { which } = JSON.parse(files["terraform.tfvars.json"]);
    expect([which, record.inputs.digest, record.outcomeUnknown?.job]).toEqual(expected);
    const main = JSON.parse(files["main.tf.json"]);
    expect([record.restored, main.terraform, main.variable.which]).toEqual([true, undefined, { sensitive: true }]);
  });

  test.each([
    ["a cluster", clusterAdapter, older({ applied: "true" }), "plan"],
    ["a pool", poolAdapter, newer({}), "plan"],
    ["a machine", machineAdapter, newer({}), "drift"],
    ["a lost state", machineAdapter, { ...newer({}), state: { is: "missing" } }, "StateUnusable"],
    ["no state, and no success", machineAdapter, { ...older({}), state: { is: "missing" } }, "ApplyOutcomeUnknown"],
  ])("starts no apply for %s, and runs the pinned image", (_, adapter, found, expected) => {
    const { state = readState({ inputsHash: "h1:a" }) } = found;
    const snapshot = merge(fresh(adapter), {
      state,
      record: adopt(found).record,
      desired: { rendered: rendered("ours") },
    });
    const decision = decide(snapshot);
    expect(decision.op ?? decision.reason).toBe(expected);
    if (decision.op) expect(describeRun(snapshot, decision, "id").image).toEndWith(DIGEST);
  });

  test("is known by the state's hash alone", () => {
    const restored = (inputsHash) => updateRecord(merge(fresh(), { state: readState({ inputsHash }) })).record.restored;
    expect([restored("h1:a"), restored("a")]).toEqual([true, undefined]);
  });

  test("is found under a name that was cut", () => {
    const name = `${"a".repeat(220)}-${"b".repeat(30)}`;
    const [head, hash] = [`captf-inputs-c-${"a".repeat(220)}`, sha256(name).slice(0, 16)];
    const ref = refOf("TerraformCluster", { namespace: "ns", name });
    expect(goInputsNames(ref, "attempt")).toEqual([`${head}-${hash}`, `${head}--${hash}`]);
  });
});

describe("a cluster's defaults", () => {
  const under = (adapter, spec, own = {}) =>
    merge(settled(adapter), {
      owners: { infraCluster: { metadata: { namespace: "ns", name: "c" }, spec } },
      object: { spec: own },
      record: { drift: { failures: 0 } },
    });
  const drift = { action: "Remediate" };

  test.each([
    ["a pool", poolAdapter, { defaults: { drift } }, {}, true],
    ["a pool with its own action", poolAdapter, { defaults: { drift } }, { drift: { action: "Report" } }, false],
    ["a pool under a cluster that remediates itself", poolAdapter, { drift }, {}, false],
    ["a control plane", controlPlaneAdapter, { defaults: { drift } }, {}, false],
  ])("give drift.action to %s, or not", (_, adapter, spec, own, expected) => {
    expect(wantsRemediation(under(adapter, spec, own))).toBe(expected);
  });

  test.each([
    [poolAdapter, { membershipRefreshIntervalSeconds: 90 }, {}, 90],
    [poolAdapter, { membershipRefreshIntervalSeconds: 90 }, { membershipRefreshIntervalSeconds: 20 }, 20],
    [
      machineAdapter,
      { remediation: { annotateMachine: true } },
      { remediation: { healthCheckIntervalSeconds: 70 } },
      70,
    ],
    [
      machineAdapter,
      { remediation: { annotateMachine: true } },
      { remediation: { annotateMachine: false } },
      undefined,
    ],
  ])("fill the intervals field by field (%#)", (adapter, defaults, own, seconds) => {
    const snapshot = under(adapter, { defaults }, own);
    expect(snapshot.describe(snapshot).refresh?.seconds).toBe(seconds);
  });
});

describe("a cluster's cap on Jobs", () => {
  const cap = (limit, cluster = "ns/a") => ({ cluster, limit });

  test("holds checks at 80%, and neither a renewal, an add-on, a preview nor another cluster", () => {
    const slots = new JobScheduler(100, () => {});
    for (const job of [1, 2, 3, 4]) slots.occupy(`ns/job-${job}`, "apply", "ns/a");
    expect([
      slots.request("ns/check", "drift", false, cap(5)),
      slots.request("ns/fifth", "apply", false, cap(5)),
      slots.request("ns/sixth", "apply", false, cap(5)),
      slots.isHeldByCluster("ns/sixth", "apply"),
      slots.request("ns/renewal", "refresh", true, cap(5)),
      slots.request("ns/addon", "apply"),
      slots.request("ns/preview", "preview"),
      slots.request("ns/other", "apply", false, cap(5, "ns/b")),
      slots.request("ns/sixth", "apply", false, cap(7)),
    ]).toEqual([false, true, false, true, true, true, true, true, true]);
  });

  test.each([1, 5])("of %d lets a check in between changes that fill it", (limit) => {
    const order = [];
    const slots = new JobScheduler(100, (key) => order.push(key));
    for (let index = 0; index < 40; index++)
      if (slots.request(`ns/${index}`, "apply", false, cap(limit))) order.push(`ns/${index}`);
    slots.request("ns/check", "drift", false, cap(limit));
    for (const key of order) slots.release(key);
    expect([order.indexOf("ns/check"), order.length]).toEqual([limit + 8, 41]);
  });

  test("is never exceeded, and everyone is served", () => {
    const step = fc.tuple(fc.constantFrom("a", "b"), fc.nat(9), fc.constantFrom("apply", "drift", "leave"));
    const limits = fc.integer({ min: 1, max: 6 });
    const property = fc.property(
      limits,
      limits,
      fc.array(step, { maxLength: 120, size: "max" }),
      (all, limit, steps) => {
        const [wanted, holding] = [new Map(), new Set()];
        const slots = new JobScheduler(all, (key) => holding.add(key));
        const leave = (key) => [wanted.delete(key), holding.delete(key), slots.release(key)];
        for (const [cluster, name, op] of steps) {
          const key = `ns/${cluster}${name}`;
          if (wanted.get(key) !== op) holding.delete(key);
          if (op === "leave") leave(key);
          else if (slots.request(key, wanted.set(key, op).get(key), false, cap(limit, cluster))) holding.add(key);
          expect([...holding].filter((each) => each[3] === cluster).length).toBeLessThanOrEqual(limit);
          expect(holding.size).toBeLessThanOrEqual(all);
        }
        for (const key of holding) leave(key);
        expect(wanted.size).toBe(0);
      },
    );
    fc.assert(property, { numRuns: 300 });
  });
});
