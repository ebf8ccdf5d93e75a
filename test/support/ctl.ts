import { expect } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AUDIT_EVENTS, kindsOfEvent } from "../../lib/catalog/events.ts";
import { LABEL_SETS } from "../../lib/controllers/metrics.ts";
import { coreEvents, RBAC_API } from "../../lib/kube/builtin.ts";
import { applyAll, parseYaml } from "../../lib/kube/manifests.ts";
import { CAPTF, run, scratch, testEnv } from "./programs.ts";
import { until } from "./until.ts";

/** A kubeconfig whose context has the test's namespace. */
export function kubeconfigOf(ns, user = undefined) {
  const [config] = parseYaml(readFileSync(ns.sandbox.home.kubeconfig()));
  config.contexts[0].context.namespace = ns.namespace;
  if (user) config.users[0].user = user;
  const file = join(scratch("kubeconfig"), "config");
  writeFileSync(file, JSON.stringify(config));
  return file;
}

/** A ServiceAccount with only the given rules, each `[groups, resources, verbs, names]`. */
export async function userWith(ns, name, rules, { clusterWide = false } = {}) {
  const { namespace, kube } = ns;
  const kind = clusterWide ? "ClusterRole" : "Role";
  const metadata = clusterWide ? { name: `${namespace}-${name}` } : { namespace, name };
  await ns.apply("v1", "ServiceAccount", { name });
  await applyAll(kube, [
    {
      apiVersion: RBAC_API,
      kind,
      metadata,
      rules: rules.map(([apiGroups, resources, verbs, resourceNames]) => ({
        apiGroups,
        resources,
        verbs,
        resourceNames,
      })),
    },
    {
      apiVersion: RBAC_API,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind, name: metadata.name },
      subjects: [{ kind: "ServiceAccount", namespace, name }],
    },
  ]);
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
  const { status } = await kube.request({ method: "POST", path, body: { spec: {} } });
  return { KUBECONFIG: kubeconfigOf(ns, { token: status.token }) };
}

const envOf = (ns, env) => {
  ns.kubeconfig ??= kubeconfigOf(ns);
  return { KUBECONFIG: ns.kubeconfig, ...env };
};

/** Runs ctl with no terminal. */
export function ctl(ns, args, env = {}) {
  return run([CAPTF, "ctl", ...args], { env: envOf(ns, env) });
}

export async function mustCtl(ns, args, env = {}) {
  const { stdout, stderr, code } = await ctl(ns, args, env);
  if (code !== 0) throw new Error(`ctl ${args.join(" ")} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

export async function ctlJson(ns, args, env = {}) {
  const { stdout, stderr } = await ctl(ns, [...args, "-o", "json"], env);
  if (!stdout) throw new Error(`ctl ${args.join(" ")} printed nothing:\n${stderr}`);
  return JSON.parse(stdout);
}

/** Runs a line as a user would paste it. */
export async function shell(ns, line, env = {}) {
  const PATH = `${join(CAPTF, "..")}:${(await testEnv()).PATH}`;
  return run(["sh", "-c", line], { env: envOf(ns, { PATH, ...env }) });
}

/** Runs ctl on a terminal of 80 columns. */
export async function onTerminal(ns, args, env = {}) {
  let screen = "";
  const closed = Promise.withResolvers();
  const child = Bun.spawn([CAPTF, "ctl", ...args], {
    env: { ...(await testEnv()), TERM: "xterm", ...envOf(ns, env) },
    terminal: {
      cols: 80,
      rows: 40,
      data: (_, bytes) => (screen += Buffer.from(bytes).toString()),
      exit: closed.resolve,
    },
  });
  const text = () => screen.replaceAll("\r\n", "\n");
  return {
    text,
    type: (keys) => child.terminal.write(keys),
    shows: (part) =>
      until(
        `the terminal to show ${part}`,
        () => text().includes(part),
        async () => text(),
      ),
    async end(signal = undefined) {
      if (signal) child.kill(signal);
      const code = await child.exited;
      await closed.promise;
      child.terminal.close();
      return { code, text: text() };
    },
  };
}

/** Answers the prompt, after `meanwhile` has run. */
export async function answering(ns, args, answer, meanwhile = async () => {}) {
  const terminal = await onTerminal(ns, args, { NO_COLOR: "1" });
  await terminal.shows("[y/N]");
  await meanwhile();
  terminal.type(answer);
  return terminal.end();
}

export async function audits({ kube, namespace }, reason = undefined) {
  const { items } = await kube.list(coreEvents, { namespace, fieldSelector: "reportingComponent=captf.io/ctl" });
  for (const event of items)
    expect(kindsOfEvent(AUDIT_EVENTS[event.reason], LABEL_SETS.kinds)).toContain(event.involvedObject.kind);
  return items.filter((event) => !reason || event.reason === reason);
}

const ALL_BUT_EVENTS = [
  [
    ["infrastructure.cluster.x-k8s.io", "cluster.x-k8s.io", "addons.captf.io", "batch", "coordination.k8s.io"],
    ["*"],
    ["*"],
  ],
  [[""], ["secrets", "pods", "namespaces"], ["*"]],
];

/**
 * What holds for every write. `written` tells whether the command's write has been made, `disturb` changes what its
 * plan has read, and `again` makes the command needed once more, and may return other arguments for it.
 */
export async function checkWrite(ns, args, { reason, written, disturb, again }) {
  const earlier = (await audits(ns)).length;
  const untouched = async () => expect([Boolean(await written()), (await audits(ns)).length]).toEqual([false, earlier]);

  expect(await ctl(ns, [...args, "--dry-run", "--yes"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("dry run"),
  });
  await untouched();
  expect(await ctl(ns, args)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^captf: there is no terminal.*--yes.*\n$/),
  });
  await untouched();
  expect(await answering(ns, args, "n\n")).toMatchObject({ code: 1, text: expect.stringContaining("declined") });
  await untouched();
  expect(await answering(ns, args, "y\n", disturb)).toMatchObject({
    code: 1,
    text: expect.stringContaining("has changed since the plan"),
  });
  await untouched();

  expect(await answering(ns, [...args, "--wait"], "y\n")).toMatchObject({
    code: 0,
    text: expect.stringContaining("Written."),
  });
  expect(await written()).toBeTruthy();
  const recorded = await audits(ns, reason);
  expect(recorded.at(-1)).toMatchObject({
    type: "Normal",
    message: expect.stringContaining(` ran: captf ctl ${args[0]} `),
  });
  expect(recorded.at(-1).message).not.toContain("unknown user");

  const next = (await again()) ?? args;
  const { length } = await audits(ns);
  const mute = await userWith(ns, "mute", ALL_BUT_EVENTS, { clusterWide: true });
  expect(await ctl(ns, [...next, "--yes", "--wait"], mute)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("audit Event is not recorded"),
  });
  expect(await written()).toBeTruthy();
  expect(await audits(ns)).toHaveLength(length);
}
