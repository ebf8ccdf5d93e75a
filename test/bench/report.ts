import { table } from "../../lib/term/layout.ts";
import { PER_CLUSTER } from "./fleet.ts";

const shown = (value) => String(Number(value.toPrecision(3)));
const plain = (name, value, unit = "") => [name, shown(value) + unit, "", ""];

function judged(bound, holds) {
  return (name, value, limit, unit = "") => [
    ...[name, shown(value) + unit, `${bound} ${limit}${unit}`],
    holds(value, limit) ? "met" : "MISSED",
  ];
}
const atMost = judged("<=", (value, limit) => value <= limit);
const atLeast = judged(">=", (value, limit) => value >= limit);

function latencyRows({ rawWriteMs, toJob, toReady }) {
  const rows = (name, { median, p99 }) => [
    atMost(`${name}, median`, median, 10, "x"),
    atMost(`${name}, 99th percentile`, p99, 30, "x"),
  ];
  return [plain("One raw write", rawWriteMs, " ms"), ...rows("To Job", toJob), ...rows("To Ready", toReady)];
}

function smallRows({ help, idleMib, latency, runner, unrelated, largeState }) {
  return [
    ["No fleet"],
    atMost("ctl --help, against kubectl", help.ratio, 0.5, "x"),
    atMost("Peak memory, no objects", idleMib, 80, " MiB"),
    ...latencyRows(latency),
    atMost("An apply, against the bare runtime", runner.ratio, 1.3, "x"),
    plain("Memory gained by 5,000 unrelated Secrets", unrelated.afterMib - unrelated.beforeMib, " MiB"),
    atMost("Longest stall, 64 MiB state", largeState.stallMs, 100, " ms"),
    plain("Peak memory, 64 MiB state", largeState.peakMib, " MiB"),
  ];
}

function fleetRows({ machines, ceiling, bringUp, rest, status, latency, peakMib, stallMs, restart, overdue }) {
  return [
    [`${machines} machines, on a stand-in node that finishes Jobs at once`],
    plain("Bring-up", bringUp.seconds, " s"),
    atMost("Writes per machine", bringUp.writesEach, 24),
    atLeast("Write rate, of the ceiling", (100 * bringUp.writeRate) / ceiling, 60, "%"),
    atMost("Peak memory", Math.max(peakMib, restart.peakMib), 512, " MiB"),
    atMost(`Writes in ${rest.seconds} s at rest`, rest.writes, 0),
    atMost("CPU at rest, nothing due", (restart.rest ?? rest).corePercent, 1, "%"),
    ...(restart.rest ? [plain(`CPU at rest, with ${rest.looks} periodic looks`, rest.corePercent, "%")] : []),
    ...latencyRows(latency),
    atMost("ctl status, against kubectl get", status.ratio, 1, "x"),
    atMost("Restart, against raw lists", restart.seconds / restart.rawSeconds, 2, "x"),
    atMost("Jobs at a restart", restart.jobs, 0),
    atMost("Writes at a restart", restart.writes, 0),
    // Those are the identity's credentials and each namespace's copy of them. One more would be a state or a record.
    atMost("Secrets read singly at a restart", restart.secretReads, Math.ceil(machines / PER_CLUSTER) + 2),
    atMost("Checks at once, when all are overdue", overdue.jobs, 50),
    atMost("Longest stall", Math.max(stallMs, restart.stallMs), 100, " ms"),
  ];
}

function growthRows([first, ...others]) {
  return others.flatMap(({ machines, peakMib, bringUp }) => {
    const limit = (11 * machines) / first.machines / 10;
    return [
      [`${machines} machines against ${first.machines}`],
      atMost("Peak memory", peakMib / first.peakMib, limit, "x"),
      atMost("Bring-up", bringUp.seconds / first.bringUp.seconds, limit, "x"),
    ];
  });
}

/** Each figure beside its target. */
export function report({ small, fleets }) {
  const rows = [...(small ? smallRows(small) : []), ...fleets.flatMap(fleetRows), ...growthRows(fleets)];
  return table(
    { colour: false },
    rows.map((row) => (row.length > 1 ? ["", ...row] : row)),
  ).join("\n");
}
