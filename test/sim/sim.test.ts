import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { GROUP } from "../../lib/api/kinds.ts";
import { run } from "../support/programs.ts";
import { simulate } from "./simulate.ts";

describe.concurrent("the simulation", () => {
  test("keeps every invariant, through every kind of user action and fault", async () => {
    const { stdout, code } = await simulate("--schedules=300");
    expect(code, stdout).toBe(0);
    expect(Object.keys(JSON.parse(stdout).counts)).toEqual(
      expect.arrayContaining([
        ...[
          "apply",
          "plan",
          "drift",
          "destroy",
          "restore",
          "deleted",
          "adopted",
          "moved",
          "lost state",
          "foreign state",
        ],
        ...["crash before", "crash after", "lost request", "lost reply", "late write", "stall", "killed runner"],
        ...["kubeconfig renewed", "foreign kubeconfig", "pool upgraded", "control plane destroyed"],
        ...["preview Planned", "approved ahead"],
        ...["store from the start", "store added later", "moved with a store", "bucket unreachable", "bucket full"],
        ...["rebuilt from git, the old one running", "rebuilt from store, the old one dead", "recovered"],
        ...["state taken from the store", "tombstone: destroyed", "tombstone: retained"],
        ...["denied", "approved for a policy"],
        ...["driven apply", "unknown outcome", "orphan of a killed runner", "misled apply"],
        ...[
          "cluster recreated after Destroy",
          "cluster recreated after Retain",
          "recreated cluster waits for adoption",
        ],
        ...["adopted by a recreated cluster", "adopted by a recreated cluster's member"],
        ...["add-on apply", "add-on remove", "command to apply", "object deleted by apply", "object deleted by remove"],
        ...["given in a batch", "given to a new cluster", "removed by its set", "workload cluster recreated"],
        ...["member apply in a recreated cluster", "member destroy in a recreated cluster"],
      ]),
    );
  });

  test("keeps them with two shards, between which objects change at any time", async () => {
    const { stdout, code } = await simulate("--schedules=8", "--shards");
    expect(code, stdout).toBe(0);
    expect(Object.keys(JSON.parse(stdout).counts)).toEqual(expect.arrayContaining(["resharded", "resharded in a run"]));
  });

  test("a fourth kind needs only its schema, its adapter and a place in the list", async () => {
    const { stdout, stderr, code } = await run([process.execPath, join(import.meta.dir, "fourth-kind.ts")]);
    expect(code, stderr).toBe(0);
    const { created, edited, deleted, manifests } = JSON.parse(stdout);
    const server = { id: created.serverID, cidr: expect.stringMatching(/^network-/) };
    expect(created).toMatchObject({ ready: "True", cloud: [{ ...server, tag: 22 }] });
    expect(created.stored).toBeGreaterThan(0);
    expect(edited).toMatchObject({ ready: "True", cloud: [{ ...server, tag: 2222 }] });
    expect(deleted).toEqual({ exists: false, cloud: [], stored: 0 });

    const named = (name) => manifests.find(({ metadata }) => metadata.name === name);
    const schemaOf = (plural) => named(`${plural}.${GROUP}`).spec.versions[0].schema.openAPIV3Schema.properties;
    expect(schemaOf("terraformbastions").spec.properties.port.type).toBe("integer");
    expect(schemaOf("terraformbastiontemplates").spec.properties.template).toBeDefined();
    const guardedBy = (policy) => named(policy).spec.matchConstraints.resourceRules[0].resources;
    for (const policy of ["captf-bastion-variables", "captf-approval", "captf-pin-format"])
      expect(guardedBy(policy)).toContain("terraformbastions");
    expect(guardedBy("captf-template-immutable")).toContain("terraformbastiontemplates");
    expect(JSON.stringify(named("captf-bastion-variables").spec.variables)).toContain("ssh_port");
    const verbsOn = (plural) =>
      named("captf-manager").rules.flatMap((rule) => (rule.resources?.includes(plural) ? rule.verbs : []));
    expect(verbsOn("terraformbastions")).toEqual(["get", "list", "watch", "patch"]);
    expect(verbsOn("terraformbastions/status")).toEqual(["patch"]);
    expect(verbsOn("bastions")).toContain("watch");
  });

  test("does the same for the same seed, with any number of workers", async () => {
    const digest = async (seed, workers = 1) =>
      JSON.parse((await simulate("--schedules=10", `--seed=${seed}`, `--workers=${workers}`)).stdout).digest;
    const first = await digest(1);
    expect(await digest(1, 2)).toBe(first);
    expect(await digest(2)).not.toBe(first);
  });

  test("a killed runner's lock holds up no move, though the manager's cache does not show it yet", async () => {
    const steps = [
      { wait: 0, act: "trap runner", how: "crash after", writes: 0 },
      { wait: 0, act: "stale cache", which: 0, plural: "leases", delay: 40_000 },
      { wait: 15_000, act: "move" },
    ];
    const { stdout, code } = await simulate("--schedules=3", `--steps=${JSON.stringify(steps)}`);
    expect(code, stdout).toBe(0);
    expect(JSON.parse(stdout).counts).toMatchObject({ "killed runner": 3, moved: 3 });
  });

  const second = { wait: 0, act: "second manager" };
  const check = (wait) => ({ wait, act: "check", name: "m0" });
  const replace = (wait, retain, adopt) => ({ wait, act: "replace", name: "m0", retain, adopt });
  const late = (writes, delay) => ({ wait: 3000, act: "trap manager", which: 0, how: "late write", writes, delay });
  const lag =
    (wait, delay, which = 1) =>
    (plural) => ({ wait, act: "stale cache", which, plural, delay });
  const stale = [
    lag(3000, 40_000)("terraformmachines"),
    ...["secrets", "machines", "leases", "jobs", "pods", "roles"].map(lag(0, 8000)),
  ];

  test.each([
    ["a second manager that ends its last run again", [second, replace(1200)], 10],
    ["its late claim, which finds the record retained", [late(3, 12_000), check(0), replace(900, true)], 2],
    ["the late deletion of its Role", [late(22, 700), replace(0)], 3],
    [
      "a cache in which it still asks to adopt",
      [second, replace(3000, true, true), ...stale, replace(0, true, true), replace(3000, true), check(9000)],
      3,
    ],
    [
      "a cache in which its cleanup is still to be done",
      [
        ...[second, { wait: 3000, act: "check", name: "c" }, ...["terraformmachines", "jobs"].map(lag(0, 2000))],
        ...[replace(1200), lag(1200, 700, 0)("terraformmachines"), ...["machines", "pods"].map(lag(0, 700, 0))],
      ],
      1,
    ],
  ])("a machine's successor is not harmed by %s", async (_, steps, schedules) => {
    const { stdout, code } = await simulate(`--schedules=${schedules}`, `--steps=${JSON.stringify(steps)}`);
    expect(code, stdout).toBe(0);
    expect(JSON.parse(stdout).counts.deleted).toBeGreaterThanOrEqual(schedules);
  });

  test.each([
    ["record", "^captf-inputs-m-"],
    ["backup", "^captf-state-backup-.*-m-"],
  ])("a %s that lands after its machine is gone does not hold up the next one", async (what, named) => {
    const steps = [
      { ...late(0, 40_000), wait: 0, named },
      { wait: 15_000, act: "delete", name: "m0" },
      { wait: 20_000, act: "add machine", name: "m0" },
    ];
    const { stdout, code } = await simulate("--schedules=2", `--steps=${JSON.stringify(steps)}`);
    expect(code, stdout).toBe(0);
    expect(JSON.parse(stdout).counts[`late ${what}`]).toBe(2);
  });

  const after = (act, more) => ({ wait: 15_000, act, ...more });
  const misleads = (name) => after("cloud misleads", { name, which: 0 });

  test.each([
    ["kept-resources", "no lost state", [misleads("m0"), check(0)]],
    ["rebuild-check", "nothing made twice", [misleads("c"), after("edit tag", { to: 1 })]],
    [
      "preview-hash-check",
      "no unapproved change",
      [after("preview", { to: 1 }), after("approve preview"), after("edit cidr", { to: 2 })],
    ],
    ["drift-check", "only what Cluster API drives", [after("add pool"), after("open firewall"), after("rotate token")]],
  ])("holds with the %s, and breaks %s without", async (safeguard, breach, steps) => {
    const flags = ["--schedules=10", `--steps=${JSON.stringify(steps)}`];
    expect(await simulate(...flags)).toMatchObject({ code: 0 });
    expect((await simulate(...flags, `--without=${safeguard}`)).stdout).toMatch(new RegExp(`breaks ${breach}`));
  });

  test.each([
    ["version-check", "control plane first"],
    ["owner-check", "no foreign Secret overwritten"],
    ["renewal", "kubeconfig unexpired"],
  ])("with a control plane, the lack of the %s breaks %s", async (safeguard, breach) => {
    const steps = [after("add control plane", { foreign: true }), after("add pool"), after("upgrade")];
    const { stdout } = await simulate("--schedules=3", `--steps=${JSON.stringify(steps)}`, `--without=${safeguard}`);
    expect(stdout).toContain(`breaks ${breach}`);
  });

  const policy = (action, more) => after("set policy", { action, ...more });
  const retag = (wait) => ({ wait, act: "edit tag", to: 2 });
  test.each([
    ["denial-check", "no denied change", [policy("Deny"), retag(900), after("insist")]],
    ["denial-memory", "a denial starts no loop", [policy("Deny"), retag(900)]],
    ["policy-approval", "no unapproved change", [policy("RequireApproval"), after("add machine", { name: "m1" })]],
    ["live-policies", "no denied change", [lag(15_000, 40_000, 0)("terraformpolicies"), policy("Deny"), retag(900)]],
    ["window-check", "no change in a freeze", [policy("Warn", { freeze: true }), retag(50_000)]],
  ])("under a policy, it holds with the %s, and breaks %s without", async (safeguard, breach, steps) => {
    const flags = ["--schedules=2", `--steps=${JSON.stringify(steps)}`];
    expect(await simulate(...flags)).toMatchObject({ code: 0 });
    expect((await simulate(...flags, `--without=${safeguard}`)).stdout).toContain(`breaks ${breach}`);
  });

  test("new bootstrap data takes no interrupted scaling past a rule that requires an approval", async () => {
    const crash = after("trap runner", { how: "crash after", writes: 0, delay: 12_000 });
    const scale = { wait: 0, act: "scale", to: 2 };
    const rotate = { wait: 100, act: "rotate token" };
    const steps = [{ wait: 0, act: "add pool" }, policy("RequireApproval"), crash, scale, rotate];
    const { stdout, code } = await simulate("--schedules=3", `--steps=${JSON.stringify(steps)}`);
    expect(code, stdout).toBe(0);
  });

  test.each([
    [
      "a restore does not hide what a killed apply has made",
      605_772,
      [{ wait: 400, act: "trap runner", how: "crash before", writes: 3 }, after("damage", { name: "m0" })],
    ],
    [
      "a pool waits for a control plane that the cached Cluster does not name yet",
      24_025,
      [
        after("add pool"),
        lag(900, 40_000, 0)("clusters"),
        after("add control plane", { wait: 900 }),
        after("upgrade", { wait: 3000 }),
      ],
    ],
    [
      "a new size does not replace a group whose approved replacement has failed",
      32_599,
      [
        ...[{ wait: 0, act: "add pool" }, after("edit cidr", { to: 1 }), after("answer")],
        ...[after("cloud fails"), after("answer"), after("scale", { to: 1 })],
      ],
    ],
    [
      "a manager whose cache lacks a policy does not keep planning what another finds denied",
      43_631,
      [second, lag(15_000, 40_000, 0)("terraformpolicies"), policy("Deny", { wait: 900 }), retag(150)],
    ],
    [
      "a cleanup that is repeated while the store is down keeps its tombstone",
      607_780,
      [
        { wait: 0, act: "add store" },
        after("recreate cluster"),
        { wait: 900, act: "outage", delay: 40_000 },
        { wait: 3900, act: "trap manager", which: 0, how: "lost reply", writes: 9 },
      ],
    ],
    [
      "a cluster that is paused while the manager first opens the store can be moved",
      604_985,
      [
        { ...second, wait: 400 },
        ...["add control plane", "add store", "move"].map((act) => ({ wait: 0, act, foreign: true })),
      ],
    ],
  ])("%s", async (_, seed, steps) => {
    const { stdout, code } = await simulate(`--seed=${seed}`, "--schedules=1", `--steps=${JSON.stringify(steps)}`);
    expect(code, stdout).toBe(0);
  });

  const now = (act, more) => ({ wait: 0, act, ...more });
  const rebuild = (wait, from, old) => ({ wait, act: "rebuild", from, old });
  const inOldSite = (wait, what) => ({ wait, act: "use old site", what, to: 1 });
  const trapBucket = (how, writes, delay) => now("trap bucket", { how, writes, delay });
  const withStore = (steps) => `--steps=${JSON.stringify([now("add store"), ...steps])}`;
  const STORE_SAFEGUARDS = [
    ["apply-note", "no blind apply", [trapBucket("stall", 2, 5000), retag(2000), rebuild(0, "git", "dead")]],
    ["conditional-write", "no older copy", [trapBucket("late write", 4, 12_000)]],
    ["store-owner-check", "one owner", [rebuild(12_000, "store", "running"), inOldSite(2000, "edit")]],
    ["tombstone", "a destroyed name starts clean", [replace(5000)]],
    [
      "deletion-check",
      "no forgotten infrastructure",
      [
        ...[
          rebuild(5000, "git", "dead"),
          after("trap manager", { which: 0, how: "crash before", writes: 0, delay: 3000 }),
        ],
        ...[now("recover"), { wait: 2000, act: "outage", delay: 12_000 }, now("delete", { name: "m0" })],
      ],
    ],
    [
      "takeover-memory",
      "(no older copy|one owner)",
      [rebuild(5000, "store", "running"), inOldSite(15_000, "add"), now("delete", { name: "c" }), after("answer")],
    ],
  ];
  test.each(STORE_SAFEGUARDS)("with a store, the lack of the %s breaks %s", async (safeguard, breach, steps) => {
    const { stdout } = await simulate("--schedules=2", withStore(steps), `--without=${safeguard}`);
    expect(stdout).toMatch(new RegExp(`breaks ${breach}`));
  });

  test("with a store, the same schedules hold, as do those with lost replies and waiting tombstones", async () => {
    const outage = { wait: 5000, act: "outage", delay: 12_000 };
    const recreate = (wait) => ({ wait, act: "recreate cluster", retain: true, adopt: true, adoptMachine: true });
    const schedules = [
      ...STORE_SAFEGUARDS.map(([, , steps]) => steps),
      // The replies are lost to the claim, the note of the first apply, and the owner's mark.
      ...[0, 1, 2].map((writes) => [trapBucket("lost reply", writes)]),
      // It is adopted and retained again before the store hears of either.
      [outage, replace(0, true, true), replace(3000, true, true), recreate(3000)],
      // The cluster is retained, and adopted by the next, before the store hears of that.
      [outage, recreate(0)],
      // It is moved, retained and adopted before it could claim its name.
      [{ ...outage, delay: 40_000 }, { wait: 15_000, act: "move" }, recreate(5000)],
      // A machine is retained between a move and the handover.
      [
        { ...outage, delay: 20_000 },
        { wait: 1000, act: "move" },
        replace(5000, true),
        after("recreate cluster", { wait: 30_000 }),
      ],
      // A machine adopts its retained state just before another management cluster claims the name.
      [
        { ...trapBucket("lost request", 7), wait: 15_000, delay: 40_000 },
        rebuild(0, "git", "dead"),
        rebuild(900, "store", "running"),
        { ...recreate(4230), adopt: false },
        { wait: 900, act: "use old site", what: "delete", to: 1 },
      ],
      // A kubeconfig expires in a management cluster that was left paused.
      [
        { wait: 4800, act: "add control plane" },
        { wait: 6000, act: "pause", on: true },
        rebuild(1450, "git", "running"),
      ],
      // Only the manager that is about to go knows of the tombstone.
      [second, outage, now("trap manager", { which: 0, how: "crash before", writes: 0, delay: 2000 }), replace(0)],
    ];
    const { stdout, code } = await simulate(`--schedules=${schedules.length}`, ...schedules.map(withStore));
    expect(code, stdout).toBe(0);
    expect(JSON.parse(stdout).counts["bucket: lost reply"]).toBe(3);
  });

  test("a manager that still has an earlier Cluster does not claim its name from the present one", async () => {
    const recreate = (wait) => ({ wait, act: "recreate cluster", retain: true, adopt: false, adoptMachine: false });
    const stale = ["clusters", "terraformclusters"].map(lag(0, 20_000));
    const steps = [
      second,
      { wait: 5000, act: "outage", delay: 3000 },
      recreate(0),
      { ...stale[0], wait: 2500 },
      stale[1],
      recreate(0),
    ];
    const { stdout, code } = await simulate("--schedules=4", withStore(steps));
    expect(code, stdout).toBe(0);
  });

  test("a pool scales and takes a new token while a freeze holds its upgrade", async () => {
    const steps = [
      ...[after("add control plane"), after("add pool"), policy("Warn", { freeze: true })],
      ...[after("upgrade pool", { wait: 16_000 }), after("rotate token"), after("scale", { to: 1 })],
    ];
    const { stdout, code } = await simulate("--schedules=2", `--steps=${JSON.stringify(steps)}`);
    expect(code, stdout).toBe(0);
    expect(JSON.parse(stdout).counts).toMatchObject({ "went on in a freeze": 4, "pool upgraded": 2 });
  });

  test("a check that is misled about the cluster's network gives a new pool no other exports", async () => {
    const steps = [misleads("c"), { ...check(0), name: "c" }, after("add pool")];
    const { stdout, code } = await simulate("--schedules=3", `--steps=${JSON.stringify(steps)}`);
    expect(code, stdout).toBe(0);
    expect(JSON.parse(stdout).counts["misled drift"]).toBe(3);
  });

  test("a machine whose instance a check wrongly finds missing is Ready again after a refresh", async () => {
    const steps = [{ ...misleads("m0"), which: 1 }, check(0)];
    const { stdout, code } = await simulate("--schedules=1", `--steps=${JSON.stringify(steps)}`);
    expect(code, stdout).toBe(0);
    expect(JSON.parse(stdout).counts["instance wrongly missing"]).toBe(1);
  });

  test.each([
    ["run-lease", /breaks (cluster gate|one run at a time)/],
    ["lineage-check", /breaks (no blind apply|no forgotten infrastructure|settles: the cloud)/],
    ["approval-check", /breaks no unapproved change/],
    ["outcome-check", /breaks (nothing made twice|no forgotten infrastructure)/],
  ])("fails without the %s, and shrinks", async (safeguard, breach) => {
    const { stdout, code } = await simulate(`--without=${safeguard}`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(breach)]);
    expect(stdout).toMatch(/^Seed \d+ .*\nShrunk to [1-6] steps/);
  });
});
