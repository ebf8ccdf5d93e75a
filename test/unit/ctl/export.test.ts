import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import fc from "fast-check";
import { machineKind } from "../../../lib/api/schemas/machine.ts";
import { importStepFor } from "../../../lib/ctl/export/import-step.ts";
import { fingerprint, parseExact, sha256 } from "../../../lib/encoding/json.ts";
import { bundlesOf } from "../../../lib/export/bundle.ts";
import { MAX_EXPORT_BYTES, readEncrypted, writeEncrypted } from "../../../lib/export/encryption.ts";
import { ExportReader, exportLines } from "../../../lib/export/format.ts";
import { identitiesOf, toExportItem, withAnnotations, withPlainPin } from "../../../lib/export/items.ts";
import { decrypterFrom, encrypterFor } from "../../../lib/export/keys.ts";
import { mayStartApply } from "../../../lib/export/workspace.ts";
import { refOf } from "../../../lib/kinds/index.ts";
import { secrets } from "../../../lib/kube/builtin.ts";
import { packState, splitIntoParts } from "../../../lib/state/codec.ts";
import { partSecret, statePartMeta } from "../../../lib/state/parts.ts";
import { EMPTY_RECORD } from "../../../lib/workspace/record/format.ts";
import { backupName, inputsName, overflowName, ownedMeta, stateName } from "../../../lib/workspace/resources/names.ts";
import { scratch } from "../../support/programs.ts";
import { noise, stateText } from "../../support/states.ts";

const seed = 20_260_101;
const key = await generateX25519Identity();
const recipient = await identityToRecipient(key);
const TAKEN = "1970-01-01T00:00:00.000Z";
const ref = refOf("TerraformMachine", { namespace: "ns", name: "m" });
const machines = machineKind.resource;
const spec = { source: { image: "r/m:v1" } };
const machine = toExportItem(machines, { metadata: { namespace: "ns", name: "m" }, spec });
const secret = (name, data = {}, annotations = {}) =>
  toExportItem(secrets, { metadata: ownedMeta(ref, name, { annotations }), data });
const fresh = () => join(scratch("transfer"), "export.age");

async function sealed(lines, limit = undefined) {
  const file = fresh();
  await writeEncrypted(
    file,
    encrypterFor([recipient]),
    (async function* () {
      yield* lines;
    })(),
    limit,
  );
  return file;
}

async function read(file, keyFile = key, limit = undefined) {
  const reader = new ExportReader();
  await readEncrypted(file, decrypterFrom(Buffer.from(keyFile)), (line) => reader.take(line), limit);
  return reader.finish();
}

describe("the file", () => {
  test("gives back what went in, long numbers and all", () =>
    fc.assert(
      fc.asyncProperty(fc.array(fc.string({ unit: "binary" }), { maxLength: 5 }), async (texts) => {
        const items = texts.map((text, index) => ({
          ...machine,
          metadata: { name: `m${index}`, namespace: "ns" },
          spec: { ...spec, variables: { text, id: parseExact("12345678901234567891") } },
        }));
        expect(JSON.stringify((await read(await sealed(exportLines(items, 0)))).items)).toBe(JSON.stringify(items));
      }),
      { seed, numRuns: 25 },
    ));

  test("is refused if it is cut anywhere, or has any bit changed", async () => {
    const file = await sealed(exportLines([secret(stateName(ref), { tfstate: noise(150_000) })], 0));
    const whole = readFileSync(file);
    const place = fc.oneof(fc.nat(300), fc.nat(whole.length - 1));
    await fc.assert(
      fc.asyncProperty(place, fc.boolean(), async (at, cut) => {
        const changed = Buffer.from(whole);
        changed[at] ^= 1;
        writeFileSync(file, cut ? whole.subarray(0, at) : changed);
        await expect(read(file)).rejects.toThrow(cut ? "is cut short" : /damaged|another key|not an export/);
      }),
      { seed, numRuns: 80 },
    );
  });

  const header = { format: "captf-export", version: 1, takenAt: TAKEN };
  const holding = (...items) => [header, ...items, { count: items.length }];
  test.each([
    ["no lines", [], "is not an export"],
    ["another format", [{ format: "other", version: 1 }], "is not an export"],
    ["a later version", [{ format: "captf-export", version: 3 }, "anything"], "version 3"],
    ["no trailer", [header, machine], "is cut short"],
    ["a missing item", [header, machine, { count: 2 }], "1 of its 2 items"],
    ["a line after the trailer", [...holding(), machine], "after its trailer"],
    ["an item twice", holding(machine, machine), "twice"],
    ["no object", holding(7), "line 2"],
    ["another kind", holding({ ...machine, apiVersion: "v1", kind: "Pod" }), "the Pod ns/m"],
    ["another group", holding({ ...machine, apiVersion: "other/v1" }), "no export of CAPTF would"],
    ["no namespace", holding({ ...machine, metadata: { name: "m" } }), "no export of CAPTF would"],
    ["a built-in kind", holding({ ...machine, apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role" }), "the Role"],
    ["a preview", holding({ ...machine, kind: "TerraformPreview" }), "no export of CAPTF would"],
    ["a store", holding({ ...machine, kind: "TerraformStateStore" }), "no export of CAPTF would"],
    ["an output Secret", holding(secret("c-kubeconfig")), "the Secret ns/c-kubeconfig"],
    ["a name that only begins as a state's", holding(secret(`${stateName(ref)}-x`)), "no export of CAPTF would"],
    ["another's state", holding(secret("tfstate-default-0123456789abcdef-m")), "no export of CAPTF would"],
    ["a line without end", [header, "x".repeat(9 * 1024 ** 2)], "is not an export"],
  ])("with %s is refused", async (_, lines, message) => {
    await expect(read(await sealed(lines.map((line) => JSON.stringify(line))))).rejects.toThrow(message);
  });

  const plain = (name, more = {}) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace: "ns" },
    ...more,
  });
  test.each([
    ["a Secret named like a state", [plain("tfstate-default-x")]],
    ["a Secret labelled like a state's", [secret("other")]],
    ["another group's kind of the same name", [{ ...machine, apiVersion: "example.com/v1" }]],
    ["data that is no text", [plain("s", { apiVersion: "example.com/v1", kind: "Thing", data: { a: {} } })]],
    ["an item twice", [machine, machine]],
  ])("with %s is neither read nor written", async (_, items) => {
    await expect(read(await sealed(holding(...items).map((line) => JSON.stringify(line))))).rejects.toThrow(
      "another copy",
    );
    await expect(sealed(exportLines(items, 0))).rejects.toThrow("cannot hold");
  });

  test("that age made of something else is foreign", async () => {
    const file = fresh();
    writeFileSync(file, await encrypterFor([recipient]).encrypt("a letter"));
    await expect(read(file)).rejects.toThrow("is not an export");
  });

  test("above the limit is neither written nor read", async () => {
    const items = [secret(stateName(ref), { tfstate: "A".repeat(50_000) })];
    const file = await sealed(exportLines(items, 0));
    const good = readFileSync(file);
    await expect(writeEncrypted(file, encrypterFor([recipient]), exportLines(items, 0), 10_000)).rejects.toThrow(
      "limit",
    );
    expect([readFileSync(file), readdirSync(join(file, ".."))]).toEqual([good, ["export.age"]]);
    await expect(read(file, key, 10_000)).rejects.toThrow("limit");
    truncateSync(file, MAX_EXPORT_BYTES + 1);
    await expect(read(file)).rejects.toThrow("limit");
  });

  test("is written through a link, and never over a directory", async () => {
    const [file, link] = [await sealed(exportLines([], 0)), fresh()];
    symlinkSync(file, link);
    await writeEncrypted(link, encrypterFor([recipient]), exportLines([machine], 0));
    expect((await read(file)).items).toEqual([machine]);
    await expect(writeEncrypted(scratch(), encrypterFor([recipient]), exportLines([], 0))).rejects.toThrow(
      "not a regular file",
    );
  });
});

describe("keys", () => {
  test("a key file reads the same however it was saved, and any recipient's key opens the file", async () => {
    const spare = await generateX25519Identity();
    const file = fresh();
    await writeEncrypted(file, encrypterFor([await identityToRecipient(spare), recipient]), exportLines([machine], 0));
    const clean = `# created: today\n\n${key}\n`;
    const saved = [
      spare,
      clean.replaceAll("\n", "\r"),
      `\ufeff${key} # mine\r\n`,
      `\ufeff${clean.replaceAll("\n", "\r\n")}`,
      Buffer.from(`\ufeff${clean}`, "utf16le"),
      `${await generateX25519Identity()}\n${clean}`,
    ];
    for (const keyFile of saved) expect((await read(file, keyFile)).items).toEqual([machine]);
  });

  test.each([
    [() => decrypterFrom(Buffer.from("# nothing\n")), /^the key file holds no key/],
    [() => decrypterFrom(Buffer.from(`#\n${key.slice(0, -1)}`)), /^line 2 of the key file(?!.*AGE-)/],
    [() => encrypterFor([recipient, key]), /^--recipient number 2(?!.*AGE-)/],
  ])("a bad key is refused without being quoted (%#)", (use, message) => expect(use).toThrow(message));
});

describe("an exported object", () => {
  test("has nothing that ties it to its management cluster", () => {
    const dropped = ["approve-plan", "approve-destructive-plan", "run", "restore-state", "force-admit", "released"];
    const annotations = {
      ...Object.fromEntries(dropped.map((name) => [`captf.io/${name}`, "x"])),
      "clusterctl.cluster.x-k8s.io/block-move": "true",
      "captf.io/importing": "paused",
      "cluster.x-k8s.io/paused": "true",
      "captf.io/hold": "",
    };
    const finalizers = ["terraformmachine.infrastructure.cluster.x-k8s.io"];
    const kept = { namespace: "ns", name: "m", labels: { a: "b" } };
    const tied = { uid: "u", resourceVersion: "1", finalizers: ["other", ...finalizers] };
    const owner = { apiVersion: "cluster.x-k8s.io/v1beta2", kind: "Machine", name: "m" };
    const applier = { manager: "capi-topology", fieldsV1: { "f:spec": {} } };
    const managedFields = [
      { ...applier, time: TAKEN },
      { manager: "status", subresource: "status", fieldsV1: { "f:status": {} } },
      { manager: "person", fieldsV1: { "f:metadata": { "f:annotations": { "f:captf.io/run": {} } } } },
    ];
    const metadata = { ...kept, ...tied, annotations, managedFields, ownerReferences: [{ ...owner, uid: "o" }] };
    expect(toExportItem(machines, { metadata, spec, status: {} })).toEqual({
      ...machine,
      metadata: {
        ...kept,
        finalizers,
        ownerReferences: [owner],
        managedFields: [applier],
        annotations: { "captf.io/hold": "" },
      },
    });
  });

  test.each([
    ["captf-manager", "r/m:v1", ["captf.io/pinned-digest", "captf.io/admitted-for"]],
    ["captf-manager", "r/m:v0", []],
    ["kubectl", "r/m:v1", ["captf.io/pinned-digest"]],
  ])("with a pin of %s for %s keeps %j", (manager, image, keys) => {
    const annotations = { "captf.io/pinned-digest": "sha256:1", "captf.io/admitted-for": image };
    const fieldsV1 = { "f:metadata": { "f:annotations": { "f:captf.io/pinned-digest": {} } } };
    const { metadata } = withPlainPin({ metadata: { annotations, managedFields: [{ manager, fieldsV1 }] }, spec });
    expect(Object.keys(metadata.annotations ?? {})).toEqual(keys);
  });

  const status = { observedGeneration: 1, conditions: [{ type: "InputsApplied", status: "True" }] };
  const resting = { metadata: { generation: 1 }, spec, status };
  test.each([
    ["at rest", {}, {}, false],
    ["being refreshed", {}, { run: { op: "refresh" } }, false],
    ["with drift to report", {}, { drift: {} }, false],
    ["with drift to remediate", { spec: { drift: { action: "Remediate" } } }, { drift: {} }, true],
    ["being applied", {}, { run: { op: "apply" } }, true],
    ["with an unseen spec", { metadata: { generation: 2 } }, {}, true],
    ["with inputs to apply", { status: { ...status, conditions: [] } }, {}, true],
    ["being deleted", { metadata: { generation: 1, deletionTimestamp: TAKEN } }, {}, true],
  ])("%s", (_, object, record, held) =>
    expect(mayStartApply({ ...resting, ...object }, { ...EMPTY_RECORD, ...record })).toBe(held),
  );

  test("names its identities, as does a template", () => {
    const named = { identityRef: { name: "a" }, defaults: { identityRef: { name: "b" } } };
    expect([{ spec: named }, { spec: { template: { spec: named } } }].flatMap(identitiesOf)).toEqual([..."abab"]);
  });
});

const packed = await packState(stateText({ serial: 5, bytes: 2_200_000 }));
const record = { ...EMPTY_RECORD, lineage: "the-lineage", serial: 5 };
const backup = {
  serial: 4,
  lineage: "the-lineage",
  checksum: sha256("b"),
  takenAt: TAKEN,
  bytes: 1_500_000,
  resources: 1,
};
const carried = [
  secret(overflowName(ref, "0123456789abcdef")),
  secret(inputsName(ref), { "record.json": btoa(JSON.stringify(record)) }),
  secret(`${backupName(ref, 4)}-part-1`),
  secret(backupName(ref, 4), {}, { "captf.io/backup": JSON.stringify(backup) }),
  ...splitIntoParts(packed)
    .map((part, index) => toExportItem(secrets, partSecret(statePartMeta(ref, index, "hash"), part)))
    .reverse(),
];
const [bundle] = await bundlesOf([...carried, machine]);
const [stateless] = await bundlesOf([machine]);
const EMPTY = { parts: {}, backups: [], lock: "free" };

describe("a step", () => {
  const stepAt = (site, what = bundle) => importStepFor(what, { ...EMPTY, ...site }, TAKEN);
  const namesOf = (list) => list.map(({ metadata }) => metadata.name);
  const version = (changes) => ({ version: { ...bundle.version, ...changes }, record });
  const marked = (annotations) => withAnnotations(machine, annotations);

  test("writes the inputs first and each head last, in whatever order the file has them", () =>
    fc.assert(
      fc.asyncProperty(fc.shuffledSubarray(carried, { minLength: carried.length }), async (items) => {
        expect(namesOf(stepAt({}, (await bundlesOf(items))[0]).secrets)).toEqual(namesOf(carried));
      }),
      { seed, numRuns: 10 },
    ));

  test.each([...carried.keys()])("that was cut after %d Secrets writes the rest on a rerun", (count) => {
    const done = carried.slice(0, count);
    const parts = done.filter(({ metadata }) => metadata.name.startsWith(stateName(ref)));
    const { secrets: rest, object } = stepAt({
      ...(count > 1 && { record, importedFrom: TAKEN }),
      backups: count > 3 ? [backup] : [],
      parts: Object.fromEntries(parts.map(({ metadata, data }) => [metadata.name, fingerprint(data)])),
    });
    expect([new Set(namesOf([...done, ...rest])), object]).toEqual([new Set(namesOf(carried)), "create"]);
    expect(namesOf(rest).filter((name) => namesOf(parts).includes(name))).toEqual([]);
  });

  test.each([
    ["another lineage", version({ lineage: "other" })],
    ["another lineage", { record: { ...record, lineage: "other" } }],
    ["another lineage", { object: marked({ "captf.io/state-lineage": "other" }) }],
    ["another lineage", { backups: [{ ...backup, checksum: "x", lineage: "other" }] }],
    ["newer state", { ...version({ serial: 6, digest: "x" }), importedFrom: "another export" }],
    ["same serial", version({ digest: "x" })],
    ["restore its serial 9", { backups: [{ ...backup, checksum: "x", serial: 9 }] }],
    ["an unreadable state", { parts: { [stateName(ref)]: "x" } }],
    ["locked", { lock: "foreign" }],
    ["Job running", { object: { ...machine, status: { activeJob: {} } } }],
  ])("is refused with: %s (%#)", (message, site) => expect(() => stepAt(site)).toThrow(message));

  test.each([
    ["the same state", version({})],
    ["a state that has lived on since this import", { ...version({ serial: 9, digest: "x" }), importedFrom: TAKEN }],
  ])("writes nothing over %s", (_, site) => {
    const { secrets: written, replace, object } = stepAt({ ...site, object: machine });
    expect([written, replace, object]).toEqual([[], false, undefined]);
  });

  test("leaves a state alone if the file has none", () =>
    expect(stepAt(version({}), stateless)).toMatchObject({ secrets: [], replace: false, object: "create" }));

  test("warns when the lost state had got further than the export", () =>
    expect(stepAt({ record: { ...record, serial: 8 } }).warnings).toEqual([expect.stringContaining("serial 8")]));

  test.each([
    ["a new object", {}, bundle, undefined],
    ["the same object", { object: { ...machine, spec: { ...spec, providerID: "x" } } }, bundle, undefined],
    ["another spec", { object: { ...machine, spec: { ...spec, variables: {} } } }, bundle, "spec differs"],
    [
      "another endpoint",
      { object: { ...machine, spec: { ...spec, controlPlaneEndpoint: {} } } },
      bundle,
      "spec differs",
    ],
    ["another pin", { object: marked({ "captf.io/pinned-digest": "sha256:1" }) }, bundle, "pin differs"],
    ["a deletion", { object: { ...machine, metadata: { deletionTimestamp: TAKEN } } }, bundle, "being deleted"],
    ["a new object with no state", {}, stateless, "no state"],
    ["a waiting object with no state", { object: machine }, stateless, "no state"],
  ])("holds or frees %s", (_, site, what, cause) => {
    const { hold, object } = stepAt(site, what);
    expect([hold, object]).toEqual([cause && expect.stringContaining(cause), site.object ? "pause" : "create"]);
  });
});
