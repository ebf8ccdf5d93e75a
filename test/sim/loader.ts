import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Each takes one safeguard out of the source as it is loaded, to show that the simulation can fail. */
const MUTATIONS = {
  "run-lease": [
    [
      "controllers/workspace/lease.ts",
      "const { kube, caches } = manager;",
      "return next; const { kube, caches } = manager;",
    ],
  ],
  "lineage-check": [
    ["workspace/decide/state.ts", "(knownLineage(facts) ?? state.lineage) === state.lineage", "true"],
    ["runner/locking.ts", "content.lineage !== request.lineage", "false"],
  ],
  "approval-check": [["workspace/plan/guard.ts", "hash === approved", "true"]],
  "outcome-check": [["workspace/decide/requests.ts", "snapshot.record.outcomeUnknown !== undefined", "false"]],
  "kept-resources": [["runner/refresh.ts", "sync.keepEveryResource();", ""]],
  "rebuild-check": [["workspace/plan/changes.ts", "gone.has(placeOf(resource))", "false"]],
  "drift-check": [["runner/apply.ts", "driftIn(whole, baselines)", "[]"]],
};

const own = (file) => JSON.stringify(join(import.meta.dir, file));

/** Gives the runner the model's files and runtime. Call it before anything in lib is imported. */
export function loadSimulated(mutation) {
  const edits = mutation ? MUTATIONS[mutation] : [];
  const filter = new RegExp(`/lib/(runner/[\\w-]+\\.ts${edits.map(([file]) => `|${file}`).join("")})$`);
  Bun.plugin({
    name: "simulation",
    setup(build) {
      build.onLoad({ filter }, ({ path }) => {
        let contents = readFileSync(path, "utf8");
        for (const [, from, to] of edits.filter(([file]) => path.endsWith(file))) {
          if (!contents.includes(from)) throw new Error(`${path} no longer has: ${from}`);
          contents = contents.replace(from, to);
        }
        contents = contents.replace('"node:fs"', own("files.ts")).replace('"./runtime.ts"', own("runtime.ts"));
        return { contents, loader: "ts" };
      });
    },
  });
}
