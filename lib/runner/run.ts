import { writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { POD_NAME_ENV } from "../api/keys.ts";
import { API_VERSION, codeOfKind } from "../api/kinds.ts";
import { type EventSpec, newEvent, REPORTERS } from "../catalog/events.ts";
import { backoff, sleep } from "../kube/backoff.ts";
import { jobs } from "../kube/builtin.ts";
import { Kube } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { inCluster } from "../kube/kubeconfig.ts";
import { Recorder, referenceTo } from "../kube/recorder.ts";
import { resource } from "../kube/resource.ts";
import { unlockState } from "../state/lock.ts";
import { plainLogger } from "../term/logger.ts";
import { workspaceRef } from "../workspace/resources/names.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { encodeResult } from "../workspace/run/result.ts";
import { executeJob } from "./execute.ts";
import { LOCAL_HOST } from "./host.ts";
import { readJobConfig } from "./job-config.ts";
import type { LockContext } from "./locking.ts";
import { maskFor } from "./mask.ts";
import { knownSecrets, readCredentials } from "./secrets.ts";
import { RunSession } from "./session.ts";
import { onTermination } from "./shutdown.ts";

const UNLOCK_ATTEMPTS = 5;
const EVENT_FLUSH = 500;

/** A lock that cannot be released is no failure: the next Job finds its holder dead and removes it. */
async function releaseLock(
  { kube, owner, lock }: LockContext,
  session: RunSession,
  deadline: AbortSignal,
): Promise<void> {
  for (let attempt = 1; attempt <= UNLOCK_ATTEMPTS && !deadline.aborted; attempt++) {
    try {
      await unlockState(kube, owner, lock.id, encodeResult(session.result), lock.lease);
      return;
    } catch (error) {
      session.print(`captf: could not unlock the state: ${messageOf(error)}`);
      await sleep(backoff(attempt, 100, 1000), deadline);
    }
  }
}

/** Runs the one operation that the Job's Secret asks for, and returns the exit code. */
export async function runModuleJob(paths: RunnerPaths): Promise<number> {
  const config = readJobConfig(LOCAL_HOST, paths.config);
  const { request } = config;
  const { object, op, job, preview } = request;
  const shutdown = onTermination(request.graceSeconds);
  const interrupt = shutdown.interrupt.signal;
  const pod = process.env[POD_NAME_ENV] ?? hostname();
  // Proxy settings are for the providers; the API server is inside the cluster.
  const kube = new Kube(inCluster(preview ? paths.config : paths["service-account"], process.env), {
    userAgent: "captf-runner",
    direct: true,
    signal: shutdown.deadline,
  });

  const recorder = new Recorder(kube, { controller: REPORTERS.runner, instance: pod, action: op }, () => {});
  const regarding = referenceTo(resource(API_VERSION, object.kind), { metadata: object });
  const related = referenceTo(jobs, { metadata: { namespace: object.namespace, name: job } });
  const emit = (event: EventSpec): void => (request.events ? recorder.record(regarding, event, related) : undefined);
  const mask = maskFor(knownSecrets(config, process.env, readCredentials(paths.credentials)));
  const session = new RunSession(request, {
    mask,
    withholdOutput: config.formerSecrets === null,
    emit,
    interrupt,
    write: plainLogger("stdout").info,
  });

  // Not through the kind's adapter, since building the schemas would be a quarter of the start-up.
  const ref = workspaceRef({ kind: object.kind, code: codeOfKind(object.kind) }, object);
  const owner = { ...ref, cluster: object.cluster, shard: object.shard };
  const lockContext = { kube, owner, request, pod, interrupt, print: session.print, lock: { id: crypto.randomUUID() } };
  const execute = preview ? (await import("./preview.ts")).executePreview : executeJob;
  await execute({ session, host: LOCAL_HOST, shutdown }, lockContext, paths, config);

  const { error, steps } = session.result;
  writeFileSync(paths.result, encodeResult(session.result));
  const ending = `The ${op} ${error ? `ended with ${error.kind}` : "succeeded"} after ${Math.round(performance.now())} ms.`;
  session.print(`captf: ${ending}${error ? ` ${error.summary}` : ""}`);
  emit(newEvent("RunFinished", ending, error !== undefined));
  if (!preview && steps.some(({ name }) => name === "init")) await releaseLock(lockContext, session, shutdown.deadline);
  await recorder.flush(EVENT_FLUSH);
  return error ? 1 : 0;
}
