// Runs in a lab, which has no outside network, and which ends every process and removes every file when this ends.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { whyNoLab } from "../../system/lab/namespaces.ts";
import { captfSite } from "./captf.ts";
import { measurePhases } from "./phases.ts";
import { peerReport } from "./report.ts";
import { peerFiles, peerSite } from "./tofu-controller.ts";

function readFlags() {
  const { values } = parseArgs({
    options: {
      peer: { type: "string" },
      objects: { type: "string", default: "200" },
      // The default of tofu-controller's Helm chart.
      concurrency: { type: "string", default: "24" },
      "rest-seconds": { type: "string", default: "300" },
      json: { type: "boolean" },
    },
  });
  const count = (flag, most) => {
    const value = Number(values[flag]);
    if (Number.isInteger(value) && value >= 1 && value <= most) return value;
    throw new Error(`--${flag} must be a whole number from 1 to ${most}`);
  };
  if (!values.peer)
    throw new Error("--peer must name a folder with tofu-controller; see Benchmarks in CONTRIBUTING.md");
  return {
    files: peerFiles(resolve(values.peer)),
    json: values.json,
    objects: count("objects", 2000),
    concurrency: count("concurrency", 100),
    restSeconds: count("rest-seconds", 3600),
  };
}

async function compare(options) {
  const { objects, concurrency, restSeconds } = options;
  const figures = { objects, concurrency, restSeconds };
  {
    await using site = await captfSite(options);
    figures.captf = await measurePhases(site, options);
  }
  await using site = await peerSite(options);
  return { ...figures, peer: await measurePhases(site, options), peerVersion: site.version() };
}

try {
  if (!process.env.CAPTF_LAB) throw new Error(whyNoLab() ?? "only npm run bench:peer starts the lab that this needs");
  const options = readFlags();
  const figures = await compare(options);
  console.log(options.json ? JSON.stringify(figures) : peerReport(figures));
  if (options.json) console.error(peerReport(figures));
  process.exit(0);
} catch (error) {
  console.error(error instanceof SuppressedError ? error : error.message);
  process.exit(1);
}
