import { PREVIEW_TTL_SECONDS } from "../../api/schemas/preview.ts";
import { formatDuration } from "../../encoding/text.ts";
import { mapLimited } from "../../io/map-limited.ts";
import { UsageError } from "../../term/usage-error.ts";
import { CTL_CONCURRENCY } from "../concurrency.ts";
import type { Ctl } from "../context.ts";
import { readChanges } from "../diff/changes.ts";
import { readFileObjects } from "../diff/files.ts";
import { PreviewRunner } from "../diff/previews.ts";
import { targetsByCluster } from "../diff/proposals.ts";
import { diffExitCode, inReviewOrder } from "../diff/report.ts";
import { unplannedEntry } from "../diff/unplanned.ts";
import { show } from "../print.ts";
import { diffView } from "../views/diff.ts";
import { diffMarkdown } from "../views/diff-markdown.ts";

interface DiffFlags {
  filename: string[];
  recursive: boolean;
  ttl: number;
  timeout: number;
  output: string;
  namespace?: string;
}

export async function showDiff(ctl: Ctl, flags: DiffFlags): Promise<number> {
  const { filename, recursive, ttl, timeout, output, namespace } = flags;
  if (ttl > PREVIEW_TTL_SECONDS.max * 1000)
    throw new UsageError(`--ttl may be at most ${formatDuration(PREVIEW_TTL_SECONDS.max * 1000)}`);
  const { changes, notes } = await readChanges(ctl, await readFileObjects(filename, recursive), Boolean(namespace));
  const unplanned = await mapLimited(changes, CTL_CONCURRENCY, (change) => unplannedEntry(ctl, change));
  const runner = new PreviewRunner(ctl, { ttl, deadline: ctl.now() + timeout });
  const planned = await mapLimited(await targetsByCluster(ctl, changes), CTL_CONCURRENCY, (group) =>
    runner.previewCluster(group),
  );
  const report = { objects: inReviewOrder([...planned, ...unplanned].flat()), notes };
  await runner.deleteUnneeded(report.objects);
  if (output === "markdown") ctl.terminal.out.write(diffMarkdown(report));
  else show(ctl, report, diffView);
  return diffExitCode(report);
}
