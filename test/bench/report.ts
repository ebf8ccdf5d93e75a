import { table } from "../../lib/term/layout.ts";

const row = (name, value, unit = "") => [name, String(Number(value.toPrecision(3))) + unit];

function latencyRows({ rawWriteMs, toJob, toReady }) {
  const rows = (name, { median, p99 }) => [
    row(`${name}, median`, median, "x"),
    row(`${name}, 99th percentile`, p99, "x"),
  ];
  return [row("One raw write", rawWriteMs, " ms"), ...rows("To Job", toJob), ...rows("To Ready", toReady)];
}

function smallRows({ help, idleMib, latency, runner, unrelated, largeState }) {
  return [
    ["No fleet"],
    row("ctl --help, against kubectl", help.ratio, "x"),
    row("Peak memory, no objects", idleMib, " MiB"),
    ...latencyRows(latency),
    row("An apply, against the bare runtime", runner.ratio, "x"),
    row("Memory gained by 5,000 unrelated Secrets", unrelated.afterMib - unrelated.beforeMib, " MiB"),
    row("Longest stall, 64 MiB state", largeState.stallMs, " ms"),
    row("Peak memory, 64 MiB state", largeState.peakMib, " MiB"),
  ];
}

function machineRows(machine, released) {
  const names = {
    writes: "The manager's writes, Events aside",
    events: "Events",
    serverCpuSeconds: "The API server's CPU seconds",
    managerCpuSeconds: "The manager's CPU seconds",
  };
  return [
    ["For each machine"],
    ...Object.entries(names).flatMap(([figure, name]) => [
      row(name, machine[figure]),
      ...(released ? [row("  against the other release", machine[figure] / released[figure], "x")] : []),
    ]),
  ];
}

function fleetRows({
  clusters,
  bringUp,
  status,
  latency,
  peakMib,
  stallMs,
  restart,
  overdue,
  shard,
  fault,
  etcdBytes,
}) {
  return [
    [`${clusters} clusters, on a stand-in node that finishes Jobs at once`],
    row("Bring-up", bringUp.seconds, " s"),
    row("The manager's CPU meanwhile", bringUp.managerCpuSeconds, " s"),
    row("The API server's CPU meanwhile", bringUp.serverCpuSeconds, " s"),
    row("Peak memory", Math.max(peakMib, restart.peakMib, fault.peakMib), " MiB"),
    row("etcd's size", etcdBytes / 1e6, " MB"),
    row(`Writes in ${restart.rest.seconds} s at rest`, restart.rest.writes),
    row("CPU at rest", restart.rest.corePercent, "%"),
    ...latencyRows(latency),
    row("ctl status, against kubectl get", status.ratio, "x"),
    row("Raw lists", restart.rawSeconds, " s"),
    row("Restart, until the caches are filled", restart.cachedSeconds / restart.rawSeconds, "x"),
    row("  until every object is reconciled", restart.reconciledSeconds / restart.rawSeconds, "x"),
    row("  until add-ons and the store are checked", restart.seconds / restart.rawSeconds, "x"),
    row("Jobs at a restart", restart.jobs),
    row("Writes at a restart", restart.writes),
    row("Secrets read singly at a restart", restart.secretReads),
    row("Checks at once, when all are overdue", overdue.jobs),
    row("One of four shards: cached objects, against a restart", shard.cached / restart.cached, "x"),
    row("  peak memory", shard.peakMib / restart.peakMib, "x"),
    row("Warnings dropped, with a fault in every object", fault.droppedWarnings),
    row("Longest stall", Math.max(stallMs, restart.stallMs, fault.stallMs), " ms"),
  ];
}

function growthRows([first, ...others]) {
  return others.flatMap(({ clusters, peakMib, bringUp }) => [
    [`${clusters} clusters against ${first.clusters}`],
    row("Peak memory", peakMib / first.peakMib, "x"),
    row("Bring-up", bringUp.seconds / first.bringUp.seconds, "x"),
    row("The manager's CPU", bringUp.managerCpuSeconds / first.bringUp.managerCpuSeconds, "x"),
  ]);
}

export function report({ small, machine, releasedMachine, fleets }) {
  const rows = [
    ...(small ? smallRows(small) : []),
    ...(machine ? machineRows(machine, releasedMachine) : []),
    ...fleets.flatMap(fleetRows),
    ...growthRows(fleets),
  ];
  return table(
    { colour: false },
    rows.map((cells) => (cells.length > 1 ? ["", ...cells] : cells)),
  ).join("\n");
}
