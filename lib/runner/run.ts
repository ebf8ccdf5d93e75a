import { readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { POD_NAME_ENV } from "../api/keys.ts";
import { type EventSpec, newEvent, REPORTERS } from "../catalog/events.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { adapterOf, refOf } from "../kinds/index.ts";
import { backoff, sleep } from "../kube/backoff.ts";
import { jobs } from "../kube/builtin.ts";
import { Kube } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { inCluster } from "../kube/kubeconfig.ts";
import { Recorder, referenceTo } from "../kube/recorder.ts";
import { unlockState } from "../state/lock.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { REQUEST_FILE, type RunRequest, runRequest } from "../workspace/run/request.ts";
import { encodeResult } from "../workspace/run/result.ts";
import { executeJob } from "./execute.ts";
import type { LockContext } from "./locking.ts";
import { maskFor } from "./mask.ts";
import { knownSecrets, readFormerSecrets } from "./secrets.ts";
import { RunSession } from "./session.ts";
import { onTermination } from "./shutdown.ts";
import { readRootFiles } from "./working-directory.ts";

const UNLOCK_ATTEMPTS = 5;
const EVENT_FLUSH = 500;

function readRequest(config: string): RunRequest {
  const path = join(config, REQUEST_FILE);
  const { data } = runRequest.safeParse(parseOrUndefined(readFileSync(path, "utf8")));
  if (!data)
    throw new Error(
      `${path} is not a request that this runner knows; give the manager its own image as --runner-image`,
    );
  return data;
}

/** A lock that cannot be given back is no failure: the next Job finds its holder dead and removes it. */
async function releaseLock(
  { kube, owner, lockId }: LockContext,
  session: RunSession,
  deadline: AbortSignal,
): Promise<void> {
  for (let attempt = 1; attempt <= UNLOCK_ATTEMPTS && !deadline.aborted; attempt++) {
    try {
      await unlockState(kube, owner, lockId, encodeResult(session.result));
      return;
    } catch (error) {
      session.print(`captf: could not unlock the state: ${messageOf(error)}`);
      await sleep(backoff(attempt, 100, 1000), deadline);
    }
  }
}

/** Runs the one operation that the Job's Secret asks for, and returns the exit code. */
export async function runModuleJob(paths: RunnerPaths): Promise<number> {
  const request = readRequest(paths.config);
  const { object, op, job } = request;
  const shutdown = onTermination(request.graceSeconds);
  const interrupt = shutdown.interrupt.signal;
  const files = op === "restore" ? undefined : readRootFiles(paths.config);
  const pod = process.env[POD_NAME_ENV] ?? hostname();
  // Proxy settings are for the providers; the API server is inside the cluster.
  const kube = new Kube(inCluster(paths["service-account"], process.env), {
    userAgent: "captf-runner",
    direct: true,
    signal: shutdown.deadline,
  });

  const recorder = new Recorder(kube, { controller: REPORTERS.runner, instance: pod, action: op }, () => {});
  const regarding = referenceTo(adapterOf(object.kind).resource, { metadata: object });
  const related = referenceTo(jobs, { metadata: { namespace: object.namespace, name: job } });
  const emit = (event: EventSpec): void => (request.events ? recorder.record(regarding, event, related) : undefined);
  const mask = maskFor(knownSecrets(files, paths, process.env, request.secretEnv));
  const session = new RunSession(request, {
    mask,
    withholdOutput: readFormerSecrets(paths.config) === null,
    emit,
    interrupt,
    write: (line) => console.log(line),
  });

  const owner = { ...refOf(object.kind, object), cluster: object.cluster };
  const lockContext = { kube, owner, request, pod, interrupt, print: session.print, lockId: crypto.randomUUID() };
  await executeJob(session, lockContext, paths, files, shutdown).catch((error) => session.fail(error));

  const { error, steps } = session.result;
  writeFileSync(paths.result, encodeResult(session.result));
  const ending = `The ${op} ${error ? `ended with ${error.kind}` : "succeeded"} after ${Math.round(performance.now())} ms.`;
  session.print(`captf: ${ending}${error ? ` ${error.summary}` : ""}`);
  emit(newEvent("RunFinished", ending, error !== undefined));
  if (steps.some(({ name }) => name === "init")) await releaseLock(lockContext, session, shutdown.deadline);
  await recorder.flush(EVENT_FLUSH);
  return error ? 1 : 0;
}
