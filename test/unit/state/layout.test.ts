import { expect, test } from "bun:test";
import {
  decideLayout,
  layoutOfPushed,
  layoutOfState,
  layoutOfStateFile,
  rootStateForRuntime,
  rootStateForStorage,
  stateForWorkstation,
  withLayout,
} from "../../../lib/state/layout.ts";
import { readHealth } from "../../../lib/workspace/outputs/validate.ts";

const vm = (module = undefined) => ({
  module,
  mode: "managed",
  type: "vm",
  name: "a",
  instances: [{ attributes: {} }],
});
const stateOf = (resources, outputs = {}, more = {}) => ({
  version: 4,
  lineage: "l",
  serial: 1,
  outputs,
  resources,
  ...more,
});
const raw = (state) => Buffer.from(JSON.stringify(state));
const ROLE = [vm("module.role")];

test.each([
  ["an empty state", stateOf([], {}, { captf_layout: "root" }), undefined, undefined],
  ["a released state", stateOf(ROLE, { health: { sensitive: true } }), "generated", "generated"],
  ["a generated root's", stateOf(ROLE, { captf_plain: { value: {} } }), "generated", "generated"],
  ["a half-destroyed root that calls a module role", stateOf(ROLE, {}, { captf_layout: "root" }), "root", "root"],
  [
    "a root's after the kubernetes backend",
    stateOf(ROLE, { captf_plain: { value: { layout: "root" } } }),
    "root",
    "root",
  ],
  ["a team's own, with a module role", stateOf(ROLE, { id: { value: 1 } }), "generated", undefined],
])("the layout of %s, stored and pushed", (_, state, stored, pushed) => {
  expect([layoutOfState(state), layoutOfPushed(state)]).toEqual([stored, pushed]);
});

test.each([
  ["root", undefined],
  ["generated", "module.role"],
])("a pushed state takes the image's layout %s, and then keeps it", (layout, module) => {
  const decided = decideLayout(raw(withLayout(stateOf([vm()]), undefined)), layout, []);
  expect([layoutOfStateFile(decided), JSON.parse(decided).resources[0].module]).toEqual([layout, module]);
  for (const other of ["root", "generated"]) expect(decideLayout(decided, other, [])).toBe(decided);
});

test("a root's state leaves as it came, though the runtime sees only sensitive outputs", () => {
  const own = stateOf([vm()], { open: { value: 1 }, secret: { value: 2, sensitive: true } });
  const running = JSON.parse(rootStateForRuntime(raw(own)));
  expect(running.outputs.open.sensitive).toBe(true);
  running.outputs.captf_plain = { value: { layout: "root" }, sensitive: true };
  expect(JSON.parse(stateForWorkstation(rootStateForStorage(raw(running), ["open"])))).toEqual(own);
});

test.each([
  [{ health_declared: false }, false, "Healthy"],
  [{ health_declared: false }, true, "Healthy"],
  [{ health_declared: true }, false, "OutputsMissing"],
  [{ health_declared: true }, true, "HealthUnknown"],
  [undefined, false, "OutputsMissing"],
  [undefined, true, "HealthUnknown"],
])("no health in a state that says %j, provisioned %j, is %s", (captf_plain, provisioned, reason) => {
  const { health, problem } = readHealth({ captf_plain }, provisioned);
  expect((health ?? problem).reason).toBe(reason);
});
