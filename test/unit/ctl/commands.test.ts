import { describe, expect, test } from "bun:test";
import { captf } from "../../../cmd/captf.ts";
import { checkArgs } from "../../../cmd/check-args.ts";
import { command, loadSubCommands } from "../../../cmd/command.ts";
import { complete } from "../../../cmd/complete.ts";
import { ctl } from "../../../cmd/ctl.ts";
import { matching, positionalsOf } from "../../../cmd/flags.ts";
import { renderHelp } from "../../../cmd/help.ts";
import { auditNote } from "../../../lib/ctl/mutation/audit.ts";
import { addonNameIn, parseRef } from "../../../lib/ctl/refs.ts";
import { shellWord, suggester } from "../../../lib/term/suggest.ts";
import { UsageError } from "../../../lib/term/usage-error.ts";
import { DEFAULT_SETTINGS } from "../../../lib/workspace/default-settings.ts";
import { ROOT } from "../../support/programs.ts";

const DIGEST = `sha256:${"a".repeat(64)}`;
const read = (line) => checkArgs(captf, "captf", line.split(" "));
const refusal = (parsing) =>
  parsing.then(
    () => "accepted",
    (error) => (error instanceof UsageError ? error.message : error),
  );

/** The words that a shell makes of a line, up to a pipe or a redirection. */
function shellWords(line) {
  const script = `set -f -- ${line.replace(/(^| )[|>] .*/, "")}; for word; do printf '%s\\0' "$word"; done`;
  const { stdout, stderr } = Bun.spawnSync(["/bin/sh", "-c", script], { env: { DIGEST } });
  expect(stderr.toString()).toBe("");
  return stdout.toString().split("\0").slice(0, -1);
}

async function shownCommands(found, words = []) {
  const below = (await loadSubCommands(found)).map(([word, sub]) => shownCommands(sub, [...words, word]));
  return found.meta.hidden ? [] : [[["captf", ...words].join(" "), words, found], ...(await Promise.all(below)).flat()];
}
const COMMANDS = await shownCommands(captf);

describe("a reference", () => {
  test.each([
    ["prod", "TerraformCluster", "prod", true],
    ["tm", "TerraformCluster", "tm", true],
    ["tc/prod", "TerraformCluster", "prod", false],
    ["TM/worker-0", "TerraformMachine", "worker-0", false],
    ["tmp/pool.a", "TerraformMachinePool", "pool.a", false],
    ["TerraformMachinePool/a", "TerraformMachinePool", "a", false],
    ["terraformmachines.infrastructure.cluster.x-k8s.io/a", "TerraformMachine", "a", false],
    ["cluster.cluster.x-k8s.io/a", "TerraformCluster", "a", true],
    ["Machine/a", "TerraformMachine", "a", true],
    ["mp/a", "TerraformMachinePool", "a", true],
    [`tc/${"a".repeat(253)}`, "TerraformCluster", "a".repeat(253), false],
  ])("%s is read", (text, kind, name, byOwner) => {
    const found = parseRef(text);
    expect([found.adapter.kind, found.name, found.byOwner]).toEqual([kind, name, byOwner]);
  });

  test.each([
    "",
    "tc/",
    "/prod",
    "tc/Prod",
    "tc/..",
    "tc/a/b",
    "ns/tc/a",
    "pod/a",
    "tc/a-",
    "tc/a b",
    "prod\n",
    "machine.infrastructure.cluster.x-k8s.io/a",
    `tc/${"a".repeat(254)}`,
  ])("%j is a usage error", (text) => expect(() => parseRef(text)).toThrow(UsageError));
});

describe("the command line", () => {
  test.each([
    "ctl -n prod -o json state list tc/a --serial 3",
    "ctl state -n=prod list --serial=3 tc/a -ojson",
    "ctl state list tc/a --serial 3 --namespace prod --output=json",
    "ctl -n other state list -n prod -o json --serial 3 -- tc/a",
  ])("%s means the same wherever its flags are", async (line) => {
    expect(await read(line)).toMatchObject({
      words: ["captf", "ctl", "state", "list"],
      args: ["tc/a"],
      values: { namespace: "prod", output: "json", serial: 3, "all-namespaces": false },
    });
  });

  test.each([
    ["ctl approve a", { values: { yes: false, "dry-run": false, wait: false, timeout: 3_600_000 } }],
    ["ctl approve --dry-run a -y", { args: ["a"], values: { yes: true, "dry-run": true } }],
    ["ctl approve a --yes=false", { values: { yes: false } }],
    ["ctl status -Aw", { args: [], values: { "all-namespaces": true, watch: true } }],
    ["ctl status -A=false", { values: { "all-namespaces": false } }],
    ["ctl mode a manual", { args: ["a", "Manual"] }],
    ["ctl explain help", { args: ["help"], help: false }],
    ["ctl history a --reason A --reason=B --since 90m", { values: { reason: ["A", "B"], since: 5_400_000 } }],
    ["ctl restore -h", { help: true }],
    ["ctl help state rm", { help: true, words: ["captf", "ctl", "state", "rm"] }],
  ])("%s is read", async (line, expected) => expect(await read(line)).toMatchObject(expected));

  test.each([
    ["ctl approve a --dryrun", "unknown flag --dryrun; see: captf ctl approve --help"],
    ["ctl approve a --dry", "unknown flag --dry"],
    ["ctl approve a -dry-run", "unknown flag -dry-run"],
    ["ctl approve a -yd", "unknown flag -yd"],
    ["ctl approve a --dry-run false", 'unexpected argument "false"'],
    ["ctl approve a --dry-run=maybe", '--dry-run takes true or false, not "maybe"'],
    ["ctl approve a \u2013dry-run", "unexpected argument"],
    ["ctl approve a -- --dry-run", 'unexpected argument "--dry-run"'],
    ["ctl approve a --context --dry-run", "--context needs a value"],
    ["ctl approve a b", 'unexpected argument "b"'],
    ["ctl approve a --plan abc", "a whole plan hash"],
    ["ctl approve", "REF is missing"],
    ["ctl --yes approve a", "unknown flag --yes"],
    ["ctl status --yes", "unknown flag --yes"],
    ["ctl status -o xml", 'not "xml"'],
    ["ctl status -n", "-n needs a value"],
    ["ctl status -n -A", 'not "-A"'],
    ["ctl doctor prod", 'unexpected argument "prod"'],
    ["ctl restore a", "--serial is needed"],
    ["ctl restore a --serial -1", "a whole number"],
    ["ctl run a apply", '"apply" is not one of drift, refresh, remediate, retry'],
    ["ctl aprove a", 'unknown command "aprove"'],
    ["ctl state", "a command is needed"],
    ["ctl -n a sandbox down", "sandbox does not take --namespace"],
  ])("%s is a usage error", async (line, message) => expect(await refusal(read(line))).toContain(message));

  test("a secret is in neither the audited line nor an error", async () => {
    const { words, args, typed } = await read("ctl --kubeconfig /home/alice/key approve tc/a -yn prod");
    expect(auditNote("alice", { command: [...words, ...args, ...typed] })).toBe(
      "alice ran: captf ctl approve tc/a --kubeconfig=REDACTED --yes --namespace=prod",
    );
    const flags = { key: { ...matching("KEY", "", "[0-9]+", "digits"), secret: true } };
    for (const argv of [["--key", "hunter2"], ["--kye=hunter2"]])
      expect(
        await refusal(checkArgs(command({ meta: { description: "" }, args: flags, run: () => 0 }), "x", argv)),
      ).toMatch(/^(--key takes digits|unknown flag --kye); see: x --help$/);
  });

  test("an audit note is one line that fits an Event", () => {
    const note = auditNote(undefined, { command: ["captf", "a\n\x1b[2J", "é".repeat(900)], failure: "x".repeat(900) });
    expect(note).toMatch(/^An unknown user ran: captf 'a \\u001b\[2J' 'é+\.\.\. \(partial: x+\.\.\.\)$/);
    expect(Buffer.byteLength(note)).toBeLessThan(1024);
  });

  test("a suggested command reads back as the same words", () => {
    const words = ["", "a b", "it's", '{"a":"$HOME"}', "`id`", "*", "a;b", "~", 'x["k"]', "#"];
    expect(shellWords(words.map(shellWord).join(" "))).toEqual(words);
    const suggest = suggester("kubectl captf", { namespace: "a", context: "my ctx" });
    expect(suggest.ctl("pin", "<DIGEST>")).toBe("kubectl captf pin <DIGEST> -n a --context 'my ctx'");
    expect(suggest.in("b").kubectl("get", "pods")).toBe("kubectl get pods -n b --context 'my ctx'");
  });
});

describe("the help", () => {
  test.each(COMMANDS)("of %s has examples that parse, and fits 80 columns", async (name, words, { examples = [] }) => {
    const help = await renderHelp(await checkArgs(captf, "captf", [...words, "--help"]));
    expect(examples.length).toBeGreaterThan(0);
    for (const example of examples) {
      expect(help).toContain(`  ${name} ${example}`.trimEnd());
      const invocation = await checkArgs(captf, "captf", [...words, ...shellWords(example)]);
      // With -l or -A, the name is left out.
      for (const [index, text] of invocation.args.entries())
        if (text && /^(REF|CLUSTER)$/.test(positionalsOf(invocation.command)[index].name))
          expect(() => addonNameIn(text) ?? parseRef(text)).not.toThrow();
    }
    // An example is not wrapped, so that it can be pasted.
    expect(help.split("\n").filter((line) => line.length > 80 && !line.startsWith(`  ${name} `))).toEqual([]);
  });

  test.each(COMMANDS)("of %s gives no short flag two meanings", async (_name, words) => {
    const { flags } = await checkArgs(captf, "captf", [...words, "--help"]);
    const shorts = ["h", ...Object.values(flags).flatMap(({ alias }) => alias ?? [])];
    expect(shorts).toEqual([...new Set(shorts)]);
  });
});

describe("completion", () => {
  test.each([
    ["c", "ctl crds :4"],
    ["ctl sta", "status state :4"],
    ["ctl -n a state p", "pull push :4"],
    ["ctl sandbox ", "demo up down :4"],
    ["ctl approve a --d", "--dry-run :4"],
    ["ctl sandbox down --", "--dir --help :4"],
    ["ctl status -o ", "table wide json yaml :4"],
    ["ctl status --output=j", "json :4"],
    ["ctl run a re", "refresh remediate retry :4"],
    ["ctl completion ", "bash zsh fish :4"],
    ["ctl state push a -f ", ":0"],
    ["ctl --kubeconfig=", ":0"],
    ["ctl approve a ", ":4"],
    ["ctl nonsense ", ":4"],
    ["ctl status --dryrun --w", ":4"],
    ["ctl --kubeconfig /no/such/file explain ", ":4"],
  ])("of %j offers %s", async (line, offered) => {
    expect(await complete(captf, line.split(" "))).toBe(offered.replaceAll(" ", "\n"));
  });

  test("starts at ctl for the kubectl plugin", async () => expect(await complete(ctl, ["doc"])).toBe("doctor\n:4"));
});

test("the settings that ctl assumes are those of a manager without flags", async () => {
  const { values } = await read("manager");
  expect(DEFAULT_SETTINGS).toEqual({
    retryBaseDelay: values["retry-base-delay"],
    driftInterval: values["drift-default-interval"],
    holdFirstApply: values["hold-first-apply"],
    jobDefaults: values["job-defaults"],
    stateBackups: values["state-backups"],
    clusterOperationGate: values["cluster-operation-gate"],
    runnerImage: values["runner-image"] ?? "",
    runnerImageVolume: values["runner-image-volume"],
    runnerEvents: values["runner-events"],
  });
});

test.each([["--help"], ["ctl", "--help"]])("the help loads no package but citty: %p", (...args) => {
  const report = 'process.on("exit", () => console.error(Object.keys(require.cache).join("\\n")));';
  const program = `process.argv = ${JSON.stringify(["bun", "captf", ...args])}; ${report} await import("./cmd/main.ts");`;
  const { stdout, stderr } = Bun.spawnSync([process.execPath, "-e", program], { cwd: ROOT });
  expect(stdout.toString()).toContain("COMMANDS");
  expect(new Set(stderr.toString().match(/(?<=node_modules\/)[^/]+/g))).toEqual(new Set(["citty"]));
});
