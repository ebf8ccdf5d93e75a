import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { newCondition } from "../../../lib/catalog/conditions.ts";
import { causeOf } from "../../../lib/ctl/cause.ts";
import { render, show } from "../../../lib/ctl/print.ts";
import { targetOf } from "../../../lib/ctl/refs.ts";
import { remediesFor } from "../../../lib/ctl/remedies/index.ts";
import { statusTreeOf } from "../../../lib/ctl/tree.ts";
import { doctorView } from "../../../lib/ctl/views/doctor.ts";
import { explainView, nextActionOf } from "../../../lib/ctl/views/explain.ts";
import { historyView } from "../../../lib/ctl/views/history.ts";
import { compareInputs, inputsView } from "../../../lib/ctl/views/inputs.ts";
import { mutationView } from "../../../lib/ctl/views/mutation.ts";
import { planView } from "../../../lib/ctl/views/plan.ts";
import {
  backupsView,
  forgettingWarning,
  replacementDetails,
  resourcesView,
  stateDiffView,
} from "../../../lib/ctl/views/state.ts";
import { statusView } from "../../../lib/ctl/views/status.ts";
import { machineAdapter } from "../../../lib/kinds/machine.ts";
import { poolAdapter } from "../../../lib/kinds/pool.ts";
import { parseYaml } from "../../../lib/kube/manifests.ts";
import { size, span } from "../../../lib/term/layout.ts";
import { suggester } from "../../../lib/term/suggest.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { MAIN_FILE, VALUES_FILE } from "../../../lib/workspace/inputs/render.ts";
import { destructiveFirst } from "../../../lib/workspace/plan/text.ts";
import { retryKey } from "../../../lib/workspace/run/fingerprints.ts";
import { statusOf } from "../../../lib/workspace/status/index.ts";
import { fresh, IS, LOST, merge, NOW, settled } from "../../support/snapshots.ts";

const observedAt = "2030-01-01T00:00:00Z";
const HASH = "3f9c2a71".repeat(8);
/** What a module might print: it clears the screen, sets the title, overwrites the line and reverses the text. */
const NASTY = "\x1b[2J\x1b]0;x\x07\rall is well\u009b31m\u202e";
const COLOURS = { 0: "/", 1: "bold", 2: "faint", 22: "/", 31: "red", 32: "green", 33: "yellow", 39: "/" };
const suggest = suggester("captf ctl", {});

/** An object of the cluster `prod`, with the status that the manager would write. */
function observed(name, base, ...changes) {
  const labels = { "cluster.x-k8s.io/cluster-name": "prod" };
  const ownerReferences = [{ ...base.object.metadata.ownerReferences[0], name }];
  const metadata = { name, labels, ownerReferences, creationTimestamp: "2029-12-20T00:00:00Z" };
  const spec = { controlPlaneEndpoint: { host: "h", port: 1 } };
  const owner = { metadata: { name }, spec: { infrastructureRef: { name } } };
  const snapshot = merge(
    base,
    { object: { metadata, spec }, ref: { name }, owners: { owner, clusterName: "prod" } },
    ...changes,
  );
  const decision = decide(snapshot);
  return { ...targetOf(snapshot.adapter, { ...snapshot.object, status: statusOf(snapshot, decision) }), decision };
}

const failing = {
  record: {
    failures: { apply: { count: 1, at: NOW, retryKey: retryKey(fresh(), "h1") } },
    verdicts: {
      apply: { ok: false, reason: "ApplyFailed", message: `The apply Job j failed: quota exceeded ${NASTY}` },
    },
  },
};
const problem = newCondition(
  "DependenciesReady",
  "WaitingForClusterInfrastructure",
  "Waiting for the cluster to be provisioned.",
);
const blocked = observed("prod", settled(), IS.edited, IS.blocked);
const waiting = observed("worker-2", fresh(machineAdapter), { desired: { rendered: undefined, problem } });
const FAMILY = [
  observed("pool-a", settled(poolAdapter), IS.drifted, IS.held, {
    record: { drift: { resources: ["module.role.vm.a (create)"] } },
  }),
  observed("worker-0", settled(machineAdapter)),
  observed("worker-1", fresh(machineAdapter), IS.running),
  waiting,
  observed("worker-3", fresh(machineAdapter), failing),
  blocked,
];
const tree = (targets) => statusTreeOf(targets, new Map([["ns/the-job", "init"]]), new Map(), observedAt);
const asStatus = (allNamespaces) => (data, style) =>
  statusView(data, style, { allNamespaces, explain: (_, object) => suggest.ctl("explain", object) });

function explanation(chain, unseen = []) {
  const links = chain.flatMap(({ name, adapter, object }) =>
    [causeOf(adapter, object) ?? []].flat().map((cause) => ({ object: name, ...cause })),
  );
  const [{ name, object, decision }] = chain;
  return {
    object: name,
    ready: object.status.conditions.find(({ type }) => type === "Ready").status,
    observedAt,
    next: nextActionOf(decision),
    chain: links,
    remedies: links.length > 0 ? remediesFor({ target: chain.at(-1), cause: links.at(-1), suggest }) : [],
    unseen,
  };
}

const HEAD = ["OpenTofu will perform the following actions:", ""];
const TAIL = ["Plan: 2 to add, 1 to change, 2 to destroy."];
const block = (title, mark, ...body) => [
  `  # module.role.${title}`,
  `${mark.padStart(3)} resource "vm" "it" {`,
  ...body,
  "    }",
  "",
];
const CREATE = block("vm.a will be created", "+", `      + note = "${NASTY}"`);
const UPDATE = block("vm.b will be updated in-place", "~", "      ~ size = 1 -> 2");
const REPLACE = block("vm.c must be replaced", "-/+", '      ~ zone = "a" -> "b" # forces replacement');
const DESTROY = block("vm.d will be destroyed", "-").toSpliced(1, 0, "  # (because vm.d is not in configuration)");
const planText = (...blocks) => [...HEAD, ...blocks.flat(), ...TAIL];
const plan = { hash: HASH, createdAt: observedAt, add: 2, change: 1, destroy: 2, resources: [], truncated: false };
const planReport = (rest, unseen = []) => ({
  object: "tc/prod",
  plan: { ...plan, ...rest },
  approve: "captf ctl approve tc/prod",
  unseen,
});

const event = (time, source, type, reason, message, job) => ({
  time: `2030-01-0${time}.000Z`,
  source,
  type,
  reason,
  message,
  job,
});
const HISTORY = {
  object: "tc/prod",
  events: [
    event("1T23:59:01", "manager", "Normal", "JobCreated", "Created the apply Job: no apply has succeeded yet.", "j1"),
    event("1T23:59:40", "runner", "Warning", "StepFailed", `Error: quota exceeded ${NASTY}`, "j1"),
    event(
      "2T08:15:00",
      "manager",
      "Warning",
      "DestructivePlanBlocked",
      "The plan deletes or replaces 2 resources, and waits for approval.",
    ),
    event("2T08:20:00", "ctl", "Normal", "Approved", "alice ran: captf ctl approve tc/prod --yes"),
  ],
};

const side = (image, values) => ({
  image,
  files: {
    [VALUES_FILE]: JSON.stringify(values),
    [MAIN_FILE]: JSON.stringify({ variable: { password: { sensitive: true } } }),
  },
});
const BEFORE = side("m:v1", { captf_cluster_outputs: "SECRET", note: NASTY, old: 1, password: "SECRET-1", size: 1 });
const AFTER = side("m:v2", {
  captf_cluster_outputs: "SECRET",
  note: NASTY,
  password: "SECRET-2",
  size: 2,
  zones: Array(30).fill("eu-west-1a"),
});
const inputs = (recorded, current, rest) => ({
  object: "tm/worker-0",
  recordedHash: recorded?.image,
  currentHash: current?.image,
  mutable: false,
  inputs: compareInputs(recorded, current),
  ...rest,
});

const BACKUPS = {
  object: "tc/prod",
  observedAt,
  backups: [
    {
      serial: 12,
      takenAt: "2029-12-31T23:15:00Z",
      bytes: 1_500_000,
      resources: 14,
      lineage: "L",
      current: true,
      in: ["cluster"],
    },
    { serial: 9, takenAt: "2029-12-25T00:00:00Z", bytes: 900, current: false, in: ["cluster"] },
  ],
};
const DIFFERENCE = {
  added: ["module.role.vm.a"],
  removed: [`module.role.vm.d["${NASTY}"]`],
  changed: [
    {
      address: "module.role.vm.b",
      attributes: ["(tainted)", ...Array.from({ length: 8 }, (_, index) => `attribute_${index}`)],
    },
  ],
  outputs: ["health"],
};
const NO_DIFFERENCE = { added: [], removed: [], changed: [], outputs: [] };

const lock = (status, subject, message) => ({
  check: "locks",
  status,
  subject,
  message,
  next: { does: "If that run is dead, remove its lock", command: `captf ctl unlock ${subject}` },
});
const report = (findings, namespace) => ({
  server: "https://127.0.0.1:6443",
  namespace,
  summary: Object.fromEntries(
    [...Map.groupBy(findings, ({ status }) => status)].map(([status, own]) => [status, own.length]),
  ),
  findings,
});
const DOCTOR = [
  { check: "versions", status: "ok", message: "ctl 0.1.0 (1a2b3c4), manager 0.1.0, Kubernetes v1.34.3." },
  {
    check: "rbac",
    status: "unknown",
    message: "Not checked: you may not create subjectaccessreviews.",
    next: { does: "Ask an administrator for that permission, or to run this check" },
  },
  {
    check: "identities",
    status: "fail",
    subject: "identity/aws",
    message: "Its Secret captf-system/aws does not exist.",
    next: { does: "Create it", command: "kubectl create secret generic aws --from-env-file=<FILE> -n captf-system" },
  },
  lock("warn", "tc/prod", `Locked by ${NASTY} for 5m, so no Job starts.`),
];
const MANY_LOCKS = [0, 1, 2, 3, 4, 5].map((n) => lock(n === 5 ? "fail" : "warn", `tm/worker-${n}`, "Locked by alice."));

const CASES = [
  ["status", asStatus(false), tree(FAMILY)],
  ["status -o wide", asStatus(false), tree(FAMILY.slice(1, 4)), "wide"],
  [
    "status -A, with long names",
    asStatus(true),
    tree([blocked, observed("prod-md-general-purpose-7d9f8c6b5x-k2j4h", settled(machineAdapter), IS.deleting)]),
  ],
  [
    "status of a suspended cluster",
    asStatus(false),
    tree([..."abc"].map((name) => observed(name, settled(machineAdapter), IS.paused))),
  ],
  [
    "status with many causes",
    asStatus(false),
    tree(
      [..."abcdef"].map((name) =>
        observed(name, settled(machineAdapter), { lock: { is: "foreign", id: "1", who: `${name}@laptop` } }),
      ),
    ),
  ],
  ["explain at rest", explainView, explanation([observed("prod", settled())])],
  ["explain a first apply", explainView, explanation([observed("prod", fresh())])],
  ["explain a blocked plan", explainView, explanation([blocked])],
  ["explain a chain", explainView, explanation([waiting, observed("prod", fresh(), failing)])],
  [
    "explain a lost state",
    explainView,
    explanation(
      [observed("prod", settled(), LOST.gone)],
      ["the manager's flags, so their defaults are assumed: you may not list leases."],
    ),
  ],
  ["plan", planView, planReport({ text: planText(REPLACE, DESTROY, CREATE, UPDATE) })],
  [
    "plan without its text",
    planView,
    planReport(
      {
        resources: ["module.role.vm.d (delete)", "module.role.vm.c (replace)", "module.role.vm.a (create)"],
        truncated: true,
      },
      ["the plan's text: you may not get secrets."],
    ),
  ],
  ["plan, with none waiting", planView, { object: "tc/prod", unseen: [] }],
  ["history", historyView, HISTORY],
  ["history -o wide", historyView, { ...HISTORY, events: HISTORY.events.slice(0, 2) }, "wide"],
  ["history without Events", historyView, { object: "tm/prod-md-0-7d9f8c6b5x-k2j4h", events: [] }],
  ["inputs", inputsView, inputs(BEFORE, AFTER)],
  [
    "inputs that cannot be rendered",
    inputsView,
    inputs(BEFORE, undefined, { problem: "The Secret vars does not exist." }),
  ],
  ["state backups", backupsView, BACKUPS],
  ["state backups -o wide", backupsView, BACKUPS, "wide"],
  ["state backups, of none", backupsView, { ...BACKUPS, backups: [] }],
  [
    "state list",
    resourcesView,
    { resources: [{ address: "module.role.vm.a", tainted: true }, { address: DIFFERENCE.removed[0] }] },
  ],
  ["state diff", stateDiffView, { object: "tc/prod", from: 9, to: 12, ...DIFFERENCE }],
  ["state diff, of none", stateDiffView, { object: "tc/prod", from: 9, to: 12, ...NO_DIFFERENCE }],
  [
    "a proposal",
    mutationView,
    {
      summary: "Put the backup of serial 9 in place of the state of tc/prod.",
      details: replacementDetails(DIFFERENCE),
      changes: [
        { object: "tc/prod", field: "captf.io/restore-state", after: "9" },
        { object: "tc/prod", field: "captf.io/hold", after: "" },
        { object: "tm/worker-0", field: "captf.io/pinned-digest", before: `sha256:${HASH}` },
      ],
      warnings: [
        ...forgettingWarning(DIFFERENCE),
        "flux applies this field too, and will set it back unless you change it in Git as well.",
      ],
    },
  ],
  ["doctor", doctorView, report(DOCTOR, "prod")],
  ["doctor -A, with many findings", doctorView, report(MANY_LOCKS)],
  ["doctor -o wide", doctorView, report(MANY_LOCKS), "wide"],
];

for (const [name, view, data, output = "table"] of CASES)
  describe(name, () => {
    const draw = (stream) => render({ output }, stream, data, view);
    const width = output === "wide" ? 120 : 80;
    const [plain, coloured] = [false, true].map((colour) => draw({ width, colour }).join("\n"));

    test("reads as its golden text", () => {
      expect(plain).toMatchSnapshot("plain");
      const marked = Object.entries(COLOURS).reduce(
        (text, [code, tag]) => text.replaceAll(`\x1b[${code}m`, `<${tag}>`),
        coloured,
      );
      if (coloured !== plain) expect(marked).toMatchSnapshot("coloured");
    });

    test("fits the terminal, has no control character, and is the same in colour", () => {
      expect(
        plain.split("\n").filter((line) => Bun.stringWidth(line) > width || /\p{Cc}|\u202e| $/u.test(line)),
      ).toEqual([]);
      expect(Bun.stripANSI(coloured)).toBe(plain);
      expect(plain).not.toMatch(/SECRET|undefined|NaN/);
    });
  });

describe("output for programs", () => {
  test.each(["json", "yaml"])("in %s reads back the same, and holds no control character", (output) => {
    const data = { message: `${NASTY}\n\x7f\u0085next`, words: ["yes", "1e3", "2030-01-01", ""] };
    let text = "";
    show({ output, terminal: { out: { write: (part) => (text += part) } } }, data, () => []);
    expect(output === "json" ? JSON.parse(text) : parseYaml(text)[0]).toEqual(data);
    expect(text.replaceAll("\n", "")).not.toMatch(/\p{Cc}|\u202e/u);
  });
});

test("a line that goes into a pipe is not wrapped", () => {
  expect(render({ output: "table" }, { colour: false }, HISTORY, historyView)).toHaveLength(6);
});

describe("destructiveFirst", () => {
  const DESTRUCTIVE = [
    REPLACE,
    DESTROY,
    block("vm.e is tainted, so it must be replaced", "-/+"),
    block("vm.f will be replaced due to changes in replace_triggered_by", "+/-"),
    block("vm.g (deposed object 00ff) will be destroyed", "-"),
  ];
  const HARMLESS = [
    CREATE,
    UPDATE,
    block('vm.h["will be destroyed"] will be created', "+"),
    block(
      "vm.i will be created",
      "+",
      "      + script = <<-EOT",
      "",
      "            # vm.x will be destroyed",
      "            Plan: none",
      "        EOT",
    ),
  ];

  test("moves whole blocks, and otherwise keeps their order", () => {
    fc.assert(
      fc.property(fc.shuffledSubarray([...DESTRUCTIVE, ...HARMLESS]), (blocks) => {
        const ordered = [DESTRUCTIVE, HARMLESS].flatMap((kind) => blocks.filter((one) => kind.includes(one)));
        expect(destructiveFirst(`\n${planText(...blocks).join("\n")}\n`)).toEqual(planText(...ordered));
      }),
    );
  });

  test("leaves what was deleted outside of the runtime where it is", () => {
    const drift = ["Note: Objects have changed outside of OpenTofu", "", ...block("vm.z has been deleted", "-")];
    expect(destructiveFirst([...drift, ...planText(CREATE, DESTROY)].join("\n"))).toEqual([
      ...drift,
      ...planText(DESTROY, CREATE),
    ]);
  });

  test.each(["Changes to Outputs:\n  + a = 1", [...HEAD, ...CREATE, ...DESTROY].join("\n").trim()])(
    "leaves a text that it does not know as it is (%#)",
    (text) => expect(destructiveFirst(text)).toEqual(text.split("\n")),
  );
});

test("ages and sizes change their unit at the right point", () => {
  expect([-1, 119, 120, 7199, 7200, 172_799, 172_800].map((seconds) => span(seconds * 1000)).join(" ")).toBe(
    "0s 119s 2m 119m 2h 47h 2d",
  );
  expect([1023, 1024, 1024 ** 2].map(size)).toEqual(["1023 B", "1.0 KiB", "1.0 MiB"]);
});
