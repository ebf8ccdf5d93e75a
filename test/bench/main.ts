import { parseArgs } from "node:util";
import { removeScratch } from "../support/programs.ts";
import { stopSandboxes } from "../support/sandbox.ts";
import { fleetFigures, machineFigures } from "./large.ts";
import { report } from "./report.ts";
import { smallFigures } from "./small.ts";

const { values: flags } = parseArgs({
  options: {
    clusters: { type: "string", default: "100,1000" },
    release: { type: "string" },
    "rest-seconds": { type: "string", default: "60" },
    "fleet-only": { type: "boolean" },
    json: { type: "boolean" },
  },
});
const sizes = flags.clusters.split(",").filter(Boolean).map(Number);

async function end(code) {
  await stopSandboxes();
  removeScratch();
  process.exit(code);
}
process.once("SIGINT", () => end(130));

try {
  const figures = { small: flags["fleet-only"] ? undefined : await smallFigures(), fleets: [] };
  if (!flags["fleet-only"] || flags.release) figures.machine = await machineFigures();
  if (flags.release) figures.releasedMachine = await machineFigures(flags.release);
  for (const size of sizes) {
    // What is measured so far, in case the rest is never reached.
    console.error(report(figures));
    figures.fleets.push(await fleetFigures(size, Number(flags["rest-seconds"])));
  }
  console.log(flags.json ? JSON.stringify(figures) : report(figures));
  // A long run is too dear to be had in one form only.
  if (flags.json) console.error(report(figures));
  await end(0);
} catch (error) {
  console.error(error);
  await end(1);
}
