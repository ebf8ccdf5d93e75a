import { LABEL } from "../../api/keys.ts";
import { logLine } from "../../encoding/text.ts";
import { sleep } from "../../kube/backoff.ts";
import { type Job, jobs, type Pod, pods } from "../../kube/builtin.ts";
import { pathOf } from "../../kube/resource.ts";
import { runOf } from "../../observe/run.ts";
import { containerStartTime, jobEnd, SOURCE_CONTAINER, startProblemOf } from "../../workspace/run/outcome.ts";
import type { Ctl } from "../context.ts";
import { isMachineReadable, show } from "../print.ts";
import { getTarget } from "../refs.ts";

const POLL = 500;
const LONGEST_LOG = 24 * 3_600_000;

async function startedPod({ kube }: Ctl, { metadata }: Job, follow: boolean): Promise<Pod> {
  const labelSelector = `${LABEL.jobName}=${metadata.name}`;
  for (; ; await sleep(POLL)) {
    const job = await kube.get(jobs, metadata);
    const [pod] = (await kube.list(pods, { namespace: metadata.namespace, labelSelector })).items;
    if (pod && containerStartTime(pod)) return pod;
    const why =
      startProblemOf(pod)?.message ??
      (!job || jobEnd(job) ? "its pod is gone, or never ran" : !follow && "it has not started; pass -f to wait");
    if (why) throw new Error(`the Job ${metadata.name} has no log: ${why}`);
  }
}

export async function showLogs(
  ctl: Ctl,
  text: string,
  { follow, op }: { follow: boolean; op?: string },
): Promise<undefined> {
  const { name, ref } = await getTarget(ctl, text);
  const labelSelector = `${LABEL.suffix}=${ref.suffix}${op ? `,${LABEL.op}=${op}` : ""}`;
  const { items } = await ctl.kube.list(jobs, { namespace: ref.namespace, labelSelector });
  const [job] = items.sort((a, b) => (runOf(b)?.startedAt ?? 0) - (runOf(a)?.startedAt ?? 0));
  if (!job) throw new Error(`${name} has no ${op ? `${op} ` : ""}Job; see: ${ctl.suggest().ctl("explain", name)}`);
  const { metadata } = await startedPod(ctl, job, follow);
  const lines: string[] = [];
  const path = `${pathOf(pods, metadata)}/log`;
  const query = { container: SOURCE_CONTAINER, follow };
  await ctl.kube.lines({ method: "GET", path, query, timeout: LONGEST_LOG }, (line) => {
    if (isMachineReadable(ctl)) lines.push(line);
    else ctl.terminal.out.write(`${logLine(line)}\n`);
  });
  show(ctl, { object: name, job: job.metadata.name, operation: runOf(job)?.op, lines }, () => []);
}
