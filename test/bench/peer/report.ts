import { table } from "../../../lib/term/layout.ts";

const FIGURES = {
  seconds: ["Time", " s"],
  writes: ["API writes, Events aside", ""],
  ownWrites: ["Of those, by the controller", ""],
  events: ["Writes of Events", ""],
  pods: ["Pods", ""],
  cpuSeconds: ["The controller's CPU", " s"],
  peakMib: ["The controller's peak memory", " MiB"],
};

const shown = (value) => String(Number.isInteger(value) ? value : Number(value.toPrecision(3)));

/** A ratio above 1 is in CAPTF's favour. There is none where CAPTF's figure is 0. */
export function peerReport({ objects, concurrency, restSeconds, peerVersion, captf, peer }) {
  const phases = { converging: "Converging", rest: `At rest, for ${restSeconds} s`, restart: "A restart" };
  const rowsOf = (ours, theirs) =>
    Object.entries(FIGURES)
      .filter(([figure]) => figure in ours)
      .map(([figure, [name, unit]]) => [
        ...["", name, shown(ours[figure]) + unit, shown(theirs[figure]) + unit],
        ours[figure] ? `${shown(theirs[figure] / ours[figure])}x` : "-",
      ]);
  return table({ colour: false }, [
    [`${objects} objects, ${concurrency} at a time, beside tofu-controller ${peerVersion}`],
    ["", "", "CAPTF", "Peer", "Peer / CAPTF"],
    ...Object.entries(phases).flatMap(([phase, title]) => [[title], ...rowsOf(captf[phase], peer[phase])]),
  ]).join("\n");
}
