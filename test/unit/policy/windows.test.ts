import { expect, test } from "bun:test";
import fc from "fast-check";
import { timestamp } from "../../../lib/encoding/text.ts";
import { windowStateAt } from "../../../lib/policy/windows.ts";

const window = (type) => (schedule, duration, timeZone) => ({ name: "w", type, schedule, duration, timeZone });
const [allow, freeze] = [window("Allow"), window("Freeze")];
const stateAt = (time, ...policies) =>
  windowStateAt(
    policies.map((windows) => ({ metadata: { name: "p" }, spec: { windows } })),
    time,
  );
const NY = "America/New_York";

test.each([
  ["before", "01-07T08:59:59", [[allow("0 9 * * *", "2h")]], "closed 01-07T09:00"],
  ["at its start", "01-07T09:00:00", [[allow("0 9 * * *", "2h")]], "open 01-07T11:00"],
  ["at its end", "01-07T11:00:00", [[allow("0 9 * * *", "2h")]], "closed 01-08T09:00"],
  [
    "in either of one policy",
    "01-07T09:30:00",
    [[allow("0 9 * * *", "2h"), allow("0 11 * * *", "1h")]],
    "open 01-07T12:00",
  ],
  [
    "in only one of two policies",
    "01-07T09:30:00",
    [[allow("0 9 * * *", "2h")], [allow("0 10 * * *", "4h")]],
    "closed 01-07T10:00",
  ],
  [
    "in a freeze too",
    "01-07T09:30:00",
    [[allow("0 9 * * *", "2h")], [freeze("0 0 7 1 *", "36h")]],
    "closed 01-09T09:00",
  ],
  ["before a freeze", "01-06T09:30:00", [[freeze("0 0 7 1 *", "1h30m")]], "open 01-07T00:00"],
  ["in winter", "03-09T00:00:00", [[allow("0 9 * * *", "1h", NY)]], "closed 03-09T14:00"],
  ["in summer", "03-10T00:00:00", [[allow("0 9 * * *", "1h", NY)]], "closed 03-10T13:00"],
  ["at a time that the clocks skip", "03-10T07:30:00", [[freeze("30 2,14 * * *", "1h", NY)]], "closed 03-10T08:00"],
  ["at a time that they repeat", "11-03T06:40:00", [[allow("30 1 * * *", "30m", NY)]], "closed 11-04T06:30"],
])("%s", (_, time, policies, expected) => {
  const { is, until } = stateAt(Date.parse(`2030-${time}Z`), ...policies);
  expect(`${is} ${timestamp(until).slice(5, 16)}`).toBe(expected);
});

test("windows that never meet stay closed, and name no time", () => {
  expect(stateAt(0, [allow("0 9 * * *", "1h")], [allow("0 12 * * *", "1h")])).toMatchObject({
    is: "closed",
    exact: false,
  });
});

test.each([
  [freeze("61 * * * *", "1h"), "minute"],
  [freeze("* * * * * *", "1h"), "5 parts"],
  [freeze("2030-01-01T00:00:00", "1h"), "five fields"],
  [freeze("0 0 30 2 *", "1h"), "matches no date"],
  [freeze("0 0 * * *", "0m"), "zero"],
  [freeze("0 0 * * *", "1h", "Berlin"), "Berlin is not known"],
])("%j is invalid", (bad, why) => {
  expect(stateAt(0, [allow("* * * * *", "1h")], [bad])).toEqual({ is: "invalid", why: expect.stringContaining(why) });
});

test("around a change of the clocks, it agrees with a look at the wall clock every half hour", () => {
  const HALF = 1_800_000;
  const one = fc.record({
    make: fc.constantFrom(allow, freeze),
    hour: fc.integer({ min: 4, max: 23 }),
    halves: fc.integer({ min: 1, max: 20 }),
  });
  const wall = new Intl.DateTimeFormat("en-GB", { timeZone: NY, timeStyle: "short" });
  const inside = ({ hour, halves }, time) =>
    [...Array(halves).keys()].some((back) => wall.format(time - back * HALF) === `${String(hour).padStart(2, "0")}:00`);
  const allows = (windows, time) => {
    const own = windows.filter(({ make }) => make === allow);
    const frozen = windows.some((w) => w.make === freeze && inside(w, time));
    return !frozen && (own.length === 0 || own.some((w) => inside(w, time)));
  };
  const days = fc.constantFrom(Date.UTC(2030, 2, 9), Date.UTC(2030, 10, 2));
  const policies = fc.array(fc.array(one, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 2 });
  const property = fc.property(policies, days, fc.nat(96), (given, day, offset) => {
    const now = day + offset * HALF;
    const isOpen = (time) => given.every((windows) => allows(windows, time));
    const specs = given.map((windows) =>
      windows.map(({ make, hour, halves }) => make(`0 ${hour} * * *`, `${halves * 30}m`, NY)),
    );
    const { is, until } = stateAt(now + 1234, ...specs);
    const change = [...Array(100).keys()].map((step) => now + step * HALF).find((time) => isOpen(time) !== isOpen(now));
    expect([is === "open", Math.min(until, now + 100 * HALF)]).toEqual([isOpen(now), change ?? now + 100 * HALF]);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
