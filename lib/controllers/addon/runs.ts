import {
  type AddonContext,
  type AddonOutcome,
  applyYaml,
  failedOutcome,
  recordCommandOutput,
  removeApplied,
} from "../../addons/engine.ts";
import type { CommandResult } from "../../addons/job-protocol.ts";
import { type AddonDecision, type AddonSnapshot, type AddonWait, triggerOf } from "../../addons/model/decide.ts";
import { addonInputHash } from "../../addons/model/inputs.ts";
import { describeObject, type ObjectRef } from "../../addons/model/objects.ts";
import { type AddonAttempt, withAttemptEnded, withAttemptStarted } from "../../addons/model/record.ts";
import { substituteCommand } from "../../addons/model/substitute.ts";
import { addons } from "../../api/addons.ts";
import { newEvent } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import { printable, truncate } from "../../encoding/text.ts";
import { jobs, secrets } from "../../kube/builtin.ts";
import { ApiError, hasCode } from "../../kube/errors.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import { startTimeout } from "../../workspace/run/outcome.ts";
import type { Manager } from "../manager.ts";
import {
  type CommandResources,
  type CommandState,
  commandJobName,
  commandOf,
  commandResources,
  deleteCommandResources,
  stopCommand,
} from "./jobs.ts";
import type { StoredAddonRecord } from "./records.ts";

export type JobAttempt = AddonAttempt & { job: string };

async function refusalOf(creating: Promise<unknown>): Promise<AddonOutcome | undefined> {
  try {
    await creating;
    return undefined;
  } catch (error) {
    if (!hasCode(error, 400, 403, 422)) throw error;
    return failedOutcome(`the Job is refused: ${error.detail}`);
  }
}

/** The starts and ends of one add-on's applies and removals. Each is in the record before it has any effect. */
export class AddonRuns {
  constructor(
    private readonly manager: Manager,
    private readonly snapshot: AddonSnapshot,
    private readonly stored: StoredAddonRecord,
    private readonly signal: AbortSignal,
    /** False once its label has given the add-on to another shard. */
    private readonly isOurs: () => boolean,
  ) {}

  /** Returns whether it failed. */
  async start({ action, why }: Extract<AddonDecision, { do: "start" }>, target: ApiTarget): Promise<boolean> {
    const { manager, snapshot, stored } = this;
    const { addon, inputs } = snapshot;
    const given = commandOf(addon.spec, action);
    const ready = given && (await Promise.try(substituteCommand, given, inputs).catch(failedOutcome));
    const trigger = triggerOf(addon) ?? stored.value.last?.trigger;
    const open = { action, hash: addonInputHash(inputs), trigger, startedAt: manager.now() };
    if (ready && "command" in ready) {
      const attempt = { ...open, job: commandJobName(addon, action) };
      const refusal = await this.startJob(
        attempt,
        commandResources(manager, snapshot, { ...attempt, ...ready }, target),
      );
      if (refusal) return this.end(attempt, refusal);
      manager.report(
        addons,
        addon,
        newEvent("AddonJobCreated", `Created the Job ${attempt.job} to ${action} (${why}).`),
      );
      return false;
    }
    await this.begin(open);
    const run = action === "apply" ? applyYaml : removeApplied;
    return this.end(open, ready ?? (await run(this.addonContext(target), inputs)));
  }

  private async begin(open: AddonAttempt): Promise<void> {
    const { manager, snapshot, stored } = this;
    const { last } = stored.value;
    await stored.write(withAttemptStarted(stored.value, open));
    if (last?.job) await manager.kube.delete(jobs, { namespace: snapshot.addon.metadata.namespace, name: last.job });
  }

  /** The Secret exists before the record names it, so whoever gives up on the Job can delete it, and the Job cannot start late. */
  private async startJob(open: JobAttempt, { secret, rbac, job }: CommandResources): Promise<AddonOutcome | undefined> {
    const { kube, jobs: engine } = this.manager;
    const refusal = await refusalOf(engine.createSecret(secret));
    await this.begin(open).catch(async (error) => {
      await kube.delete(secrets, secret.metadata);
      throw error;
    });
    return refusal ?? refusalOf(engine.ensureRbac(rbac).then(() => engine.create(job)));
  }

  /** For a Job with no result. Returns undefined once the Job is cancelled or gone. */
  async follow(open: JobAttempt, state: Exclude<CommandState, { is: "ended" }>): Promise<AddonWait | undefined> {
    const { manager, snapshot, stored } = this;
    const { namespace, deletionTimestamp } = snapshot.addon.metadata;
    const key = { namespace, name: open.job };
    const wanted = deletionTimestamp || snapshot.disableState.state === "Disabled" ? "remove" : "apply";
    const problem = state.is === "pending" ? state.problem : undefined;
    if (state.is === "gone" || (problem && (open.hash !== addonInputHash(snapshot.inputs) || open.action !== wanted))) {
      if (!(await stopCommand(manager, key)))
        return { reason: "JobRunning", message: `Waiting for the Job ${open.job} to stop.` };
      await stored.write({ ...stored.value, open: { ...open, job: undefined } });
      return undefined;
    }
    if (!problem)
      return { reason: "JobRunning", message: `The Job ${open.job} is running the command to ${open.action}.` };
    const message = `${problem.message} (Job ${open.job})`;
    if (snapshot.now < open.startedAt + startTimeout(problem)) return { reason: "JobCannotStart", message };
    await manager.jobs.cancel(key);
    await this.end(open, failedOutcome(message));
    return undefined;
  }

  /** `target` is needed only for what a command has printed. Returns whether it failed. */
  async recordResult(open: JobAttempt, { error, made }: CommandResult, target?: ApiTarget): Promise<boolean> {
    const { metadata, spec } = this.snapshot.addon;
    if (error !== undefined) return this.end(open, failedOutcome(error));
    if (open.action === "remove") return this.end(open, { deleted: [], left: [] });
    if (!made || !target) return this.end(open, failedOutcome("the Job's result is empty"));
    return this.end(open, await recordCommandOutput(this.addonContext(target), { name: metadata.name, spec }, made));
  }

  private addonContext(target: ApiTarget): AddonContext {
    const mayWrite = (): boolean => this.manager.mayWrite() && this.isOurs();
    return { target, store: this.stored, signal: this.signal, mayWrite };
  }

  private async end(open: AddonAttempt, outcome: AddonOutcome): Promise<boolean> {
    const { manager, stored } = this;
    const { addon } = this.snapshot;
    // A shutdown does not count as a failure: the record still has the attempt open, so the next leader repeats it.
    this.signal.throwIfAborted();
    if (!this.isOurs()) throw new ApiError(409, "it has gone to another shard", "record the result");
    const { action, job, hash, trigger, startedAt } = open;
    const { last } = stored.value;
    if (job) await deleteCommandResources(manager, { namespace: addon.metadata.namespace, name: job });
    await stored.write(withAttemptEnded(stored.value, open, outcome, manager.now()));

    const emit = manager.report.bind(undefined, addons, addon);
    const failed = "error" in outcome;
    emit(
      sample("captf_addon_runs_total", { action, result: failed ? "failed" : "succeeded" }),
      sample("captf_addon_run_duration_seconds", { action }, (manager.now() - startedAt) / 1000),
    );
    if (failed) {
      emit(newEvent("AddonFailed", `The ${action === "apply" ? "apply" : "removal"} failed: ${outcome.error}`));
      return true;
    }
    const { deleted, left, made } = outcome;
    const listed = (objects: ObjectRef[]): string =>
      truncate(printable(objects.map(describeObject).join(", ")), left.length > 0 ? 420 : 900) || "nothing";
    const stays = left.length > 0 ? ` Left in place, since others also manage it: ${listed(left)}.` : "";
    const names = `${listed(deleted)}.${stays}`;
    const repair = last?.made && last.hash === hash && last.trigger === trigger;
    emit(sample("captf_addon_deleted_objects_total", { action }, deleted.length));
    if (action === "remove") emit(newEvent("AddonRemoved", job ? "The deleteCmd succeeded." : `Deleted: ${names}`));
    if (made && !repair) emit(newEvent("AddonApplied", `Applied the inputs ${hash}. Objects: ${made.objects.length}.`));
    if (made && deleted.length + left.length > 0)
      emit(newEvent("AddonPruned", `Deleted what is no longer in the YAML: ${names}`));
    return false;
  }
}
