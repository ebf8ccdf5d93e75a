import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runAddonCommand, runApplyCommand } from "../addons/command.ts";
import { failedOutcome } from "../addons/engine.ts";
import { type CommandRequest, type CommandResult, JOB_FILES, packJson } from "../addons/job-protocol.ts";
import { backoff, sleep } from "../kube/backoff.ts";
import { secrets } from "../kube/builtin.ts";
import { Kube } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { inCluster } from "../kube/kubeconfig.ts";
import { plainLogger } from "../term/logger.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { maskFor } from "./mask.ts";

const DELIVERY_ATTEMPTS = 12;

/** Runs an add-on's command inside its Job, and leaves the result in the Job's Secret. */
export async function runAddonJob(paths: RunnerPaths, signal: AbortSignal): Promise<number> {
  const request: CommandRequest = JSON.parse(readFileSync(join(paths.config, JOB_FILES.request), "utf8"));
  const kubeconfig = join(paths.config, JOB_FILES.kubeconfig);
  const { secrets: values = [] } = request;
  const mask = maskFor({
    named: {},
    values: [
      ...values,
      ...JSON.parse(readFileSync(kubeconfig, "utf8")).users.map(({ user }: { user: object }) => user),
    ],
  });
  // The root is read-only, and helm and kubectl keep caches at home.
  const command = { ...request.command, env: [`HOME=${paths.work}`, ...(request.command.env ?? [])] };
  const log = plainLogger();
  const run = {
    ...request,
    command,
    secrets: values,
    kubeconfig,
    directory: process.cwd(),
    signal,
    log: (line: string) => log.info(mask(line)),
  };
  const work = async (): Promise<CommandResult> => {
    if (request.action === "apply") return { made: await runApplyCommand(run) };
    await runAddonCommand(run);
    return {};
  };
  const result = await work().catch((error): CommandResult => failedOutcome(mask(messageOf(error))));
  log.info(`captf: ${result.error ?? "the command succeeded"}`);

  const kube = new Kube(inCluster(paths["service-account"], process.env), { userAgent: "captf-runner", direct: true });
  for (let failures = 1; ; failures++) {
    try {
      await kube.patch(secrets, request.secret, { data: { [JOB_FILES.result]: packJson(result) } });
      return result.error === undefined ? 0 : 1;
    } catch (error) {
      if (failures === DELIVERY_ATTEMPTS) throw error;
      await sleep(backoff(failures, 200, 5000));
    }
  }
}
