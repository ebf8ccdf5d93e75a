import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { compareStates } from "../../../lib/ctl/state/compare.ts";
import { adoptState, decodeState, instancesOf, withoutAddress } from "../../../lib/state/file.ts";
import { stateText } from "../../support/states.ts";

const AWS = 'provider["registry.opentofu.org/hashicorp/aws"]';
const NO_DIFFERENCE = { added: [], removed: [], changed: [], outputs: [] };

const stateOf = (resources, outputs = {}) => decodeState(stateText({ resources, outputs }), "it");
const reread = (state) => decodeState(Buffer.from(JSON.stringify(state)), "it");
const addresses = (state) => instancesOf(state).map(({ address }) => address);
const vm = (rest = {}, instance = {}) => ({
  mode: "managed",
  type: "vm",
  name: "a",
  provider: AWS,
  instances: [{ attributes: { id: "1" }, ...instance }],
  ...rest,
});

const MODULES = ["module.net", "module.net.module.sub", "module.network", 'module.net["a.b"]', "module.role"];
const anyResource = fc.record({
  module: fc.constantFrom(undefined, ...MODULES),
  mode: fc.constantFrom("managed", "managed", "data"),
  type: fc.constant("vm"),
  name: fc.constantFrom("a", "ab", "b"),
  provider: fc.constant(AWS),
  instances: fc
    .oneof(
      fc.constant([undefined]),
      fc.subarray([0, 1, 10], { minLength: 1 }),
      fc.subarray(["0", 'x"].y'], { minLength: 1 }),
    )
    .chain((keys) =>
      fc.tuple(
        ...keys.map((key) =>
          fc.record({
            index_key: fc.constant(key),
            status: fc.constantFrom(undefined, "tainted"),
            attributes: fc.record({ id: fc.constantFrom("SECRET-1", "SECRET-2") }),
            private: fc.constant("kept"),
          }),
        ),
      ),
    ),
});
const anyState = fc
  .uniqueArray(anyResource, { selector: ({ module, mode, name }) => `${module} ${mode} ${name}`, maxLength: 8 })
  .map((resources) => stateOf(resources));
const withAnAddress = anyState
  .filter((state) => addresses(state).length > 0)
  .chain((state) => fc.tuple(fc.constant(state), fc.constantFrom(...addresses(state))));

describe("a state file", () => {
  test("keeps unknown fields and long numbers through an edit", () => {
    const text = stateText({
      novel: 1,
      resources: [vm({ extra: 2 }, { attributes: { id: "BIG" } }), vm({ name: "b" })],
    });
    const state = decodeState(Buffer.from(text.toString().replace('"BIG"', "12345678901234567890")), "it");
    const written = JSON.stringify(adoptState(withoutAddress(state, "vm.b"), []).state);
    for (const part of ['"novel":1', '"extra":2', '"id":12345678901234567890']) expect(written).toContain(part);
  });

  test.each([
    ["[]", "it is not a JSON object"],
    ['{"version":3}', "it is not of state version 4"],
    ['{"encrypted_data":""}', "it is encrypted"],
    [stateText({ resources: [vm({ name: 1 })] }).toString(), "it has an invalid field resources.0.name"],
  ])("is refused with the cause (%#)", (text, message) => {
    expect(() => decodeState(Buffer.from(text), "it")).toThrow(message);
  });

  test("lists deposed objects, and no data sources", () => {
    const instances = [{ index_key: "k" }, { index_key: "k", deposed: "00ff" }];
    expect(addresses(stateOf([vm({ instances }), vm({ mode: "data" })]))).toEqual([
      'vm.a["k"]',
      'vm.a["k"] (deposed 00ff)',
    ]);
  });
});

describe("without", () => {
  const instances = [{ index_key: 1 }, { index_key: 10 }, { index_key: 10, deposed: "00ff" }];
  const state = stateOf([vm({ module: "module.role", instances }), vm({ module: "module.role", name: "ab" })]);
  test.each([
    ["vm.a", ["vm.a[10]", "vm.a[10] (deposed 00ff)", "vm.a[1]"]],
    ["module.role.vm.a[1]", ["vm.a[1]"]],
    ["vm.a[10]", ["vm.a[10]", "vm.a[10] (deposed 00ff)"]],
    ["vm.a[10] (deposed 00ff)", ["vm.a[10] (deposed 00ff)"]],
  ])("%s forgets %j", (address, forgotten) => {
    expect(compareStates(state, withoutAddress(state, address)).removed).toEqual(
      forgotten.map((one) => `module.role.${one}`),
    );
  });

  test.each(["", "vm", "module.role", 'vm.a["1"]', "vm.a[2]", "data.vm.a"])("%j names nothing", (address) => {
    expect(withoutAddress(state, address)).toBeUndefined();
  });

  test("forgets exactly the listed address, and leaves the given state alone", () => {
    fc.assert(
      fc.property(withAnAddress, ([state, address]) => {
        const before = JSON.stringify(state);
        const after = reread(withoutAddress(state, address));
        expect(compareStates(state, after)).toEqual({ ...NO_DIFFERENCE, removed: [address] });
        expect(after.resources.filter(({ instances }) => instances.length === 0)).toEqual([]);
        expect(JSON.stringify(state)).toBe(before);
      }),
    );
  });
});

describe("adopt", () => {
  test("loses no instance of a root, and is done after one time", () => {
    fc.assert(
      fc.property(anyState, (state) => {
        const { state: once, left, moved } = adoptState(state, []);
        const prefix = moved ? "module.role." : "";
        expect(left).toBe(0);
        expect(instancesOf(reread(once))).toEqual(
          instancesOf(state).map((one) => ({ ...one, address: prefix + one.address })),
        );
        expect(once.resources.filter(({ module }) => !module.startsWith("module.role"))).toEqual([]);
        expect(adoptState(once, [])).toEqual({ state: once, left: 0, moved: false });
      }),
    );
  });

  test("takes exactly the named module, and counts the rest", () => {
    fc.assert(
      fc.property(anyState, fc.constantFrom(...MODULES), (state, from) => {
        const inside = addresses(state).filter((address) => address.startsWith(`${from}.`));
        fc.pre(inside.length > 0);
        const { state: adopted, left } = adoptState(state, [], from);
        expect(addresses(adopted)).toEqual(inside.map((address) => `module.role${address.slice(from.length)}`));
        expect(left).toBe(addresses(state).length - inside.length);
      }),
    );
  });

  test("refuses a module that has nothing", () => {
    expect(() => adoptState(stateOf([vm({ module: "module.network" })]), [], "module.net")).toThrow(
      "no resource in module.net",
    );
  });

  test.each([
    [undefined, AWS, AWS],
    [undefined, `${AWS}.west`, `module.role.${AWS}.west`],
    [undefined, `module.sub.${AWS}`, `module.role.module.sub.${AWS}`],
    ["module.net", `${AWS}.west`, AWS],
    ['module.net["a]"]', `module.net.${AWS}.west`, `module.role.${AWS}.west`],
    ["module.role", `module.role.${AWS}`, `module.role.${AWS}`],
  ])("from %s, %s becomes %s", (from, provider, expected) => {
    expect(adoptState(stateOf([vm({ module: from, provider })]), [], from).state.resources[0].provider).toBe(expected);
  });

  test("moves the dependencies inside the module, and drops the others", () => {
    const dependencies = ["module.net.vm.b", "module.network.vm.b", "vm.b"];
    const { state } = adoptState(stateOf([vm({ module: "module.net[0]" }, { dependencies })]), [], "module.net[0]");
    expect(instancesOf(state)[0].dependencies).toEqual(["module.role.vm.b"]);
  });

  test("keeps the contract's outputs as sensitive ones, but only the module's own", () => {
    const state = stateOf([vm({ module: "module.net" })], { health: { value: 1 }, other: { value: 2 } });
    expect(adoptState(state, ["health"]).state.outputs).toEqual({ health: { value: 1, sensitive: true } });
    expect(adoptState(state, ["health"], "module.net").state.outputs).toEqual({});
  });
});

describe("compareStates", () => {
  test("names attributes and outputs, whatever the order of keys", () => {
    const before = stateOf([vm({}, { attributes: { tags: { a: 1, b: 2 }, size: 1, old: 1 } })], { x: { value: 1 } });
    const after = stateOf([vm({}, { attributes: { size: 2, tags: { b: 2, a: 1 } }, status: "tainted" })], {
      y: { value: 1 },
    });
    expect(compareStates(before, after)).toEqual({
      ...NO_DIFFERENCE,
      changed: [{ address: "vm.a", attributes: ["(tainted)", "old", "size"] }],
      outputs: ["x", "y"],
    });
  });

  test("is empty for one state, mirrors itself, accounts for every address, and tells no value", () => {
    fc.assert(
      fc.property(anyState, anyState, (one, other) => {
        const there = compareStates(one, other);
        expect(compareStates(one, reread(one))).toEqual(NO_DIFFERENCE);
        expect(compareStates(undefined, one)).toEqual({ ...NO_DIFFERENCE, added: addresses(one) });
        expect(compareStates(other, one)).toEqual({ ...there, added: there.removed, removed: there.added });
        const kept = addresses(one).filter((address) => !there.removed.includes(address));
        expect([...kept, ...there.added].sort()).toEqual(addresses(other));
        expect(JSON.stringify(there)).not.toContain("SECRET");
      }),
    );
  });
});
