import type { Preview, PreviewStatus } from "../../api/schemas/preview.ts";
import { PREVIEW_TTL_SECONDS, previewEnded, previews } from "../../api/schemas/preview.ts";
import { isObject, jsonEqual } from "../../encoding/json.ts";
import { printable, timestamp, truncate } from "../../encoding/text.ts";
import type { AdaptedObject } from "../../kinds/adapter.ts";
import { adapterOf } from "../../kinds/index.ts";
import { hasCode, messageOf } from "../../kube/errors.ts";
import type { Informer } from "../../kube/informer.ts";
import { UNTRACKED } from "../../observe/dependencies.ts";
import { observeJob } from "../../observe/jobs.ts";
import { passesFilter } from "../../observe/manager-info.ts";
import { observePreview } from "../../observe/preview.ts";
import { CLAIM_GRACE } from "../../workspace/decide/active-run.ts";
import type { PreviewFacts } from "../../workspace/preview/decide.ts";
import { decidePreview, plannedStatus } from "../../workspace/preview/decide.ts";
import { previewJobName, previewRun } from "../../workspace/preview/resources.ts";
import { outcomeOf, startTimeout } from "../../workspace/run/outcome.ts";
import type { Manager } from "../manager.ts";
import { cleanUpPreview, readPreviewResult, startPreviewJob } from "./job.ts";

/** For what no watch announces, such as a pod that cannot start or a target that has gone. */
const PREVIEW_POLL = 5000;

const failed = (message: string): PreviewStatus => ({ phase: "Failed", message: truncate(printable(message), 2000) });

/** Plans each preview once, and deletes it when its time is up. It writes nothing of the target's. */
export class PreviewController {
  constructor(
    private readonly manager: Manager,
    private readonly cache: Informer<Preview>,
    private readonly wake: (key: string) => void,
  ) {}

  async reconcile(key: string): Promise<number | undefined> {
    const { kube, jobs, now } = this.manager;
    const [namespace, name = ""] = key.split("/");
    const slot = `${key}/preview`;
    const preview = this.cache.get({ namespace, name });
    let queued = false;
    try {
      if (!preview || preview.metadata.deletionTimestamp) return undefined;
      const { creationTimestamp = "", uid } = preview.metadata;
      const left =
        Date.parse(creationTimestamp) + (preview.spec.ttlSeconds ?? PREVIEW_TTL_SECONDS.default) * 1000 - now();
      if (left <= 0) return void (await kube.delete(previews, preview.metadata, { preconditions: { uid } }));
      if (previewEnded(preview)) return await cleanUpPreview(this.manager, preview).then(() => left);
      queued = await this.advance(preview, () => jobs.request(slot, "preview", () => this.wake(key)));
      return Math.min(left, queued ? this.manager.scope.syncPeriod : PREVIEW_POLL);
    } catch (error) {
      // The cache is behind, and its next change brings the preview back.
      if (hasCode(error, 404, 409)) return PREVIEW_POLL;
      throw error;
    } finally {
      if (!queued) jobs.release(slot);
    }
  }

  /** Returns whether the preview now waits for a Job slot. */
  private async advance(preview: Preview, mayStart: () => boolean): Promise<boolean> {
    const { kube, scope, caches } = this.manager;
    const { kind, name } = preview.spec.target;
    const adapter = caches.kinds.find((served) => served.adapter.kind === kind)?.adapter;
    const object = adapter && (await kube.get(adapter.resource, { namespace: preview.metadata.namespace, name }));
    if (object && !passesFilter(scope, object.metadata)) return false;
    if (!adapter || !object) await this.setStatus(preview, failed(`There is no ${kind} ${name}.`));
    else if (preview.status?.phase === "Running") await this.follow(preview, { adapter, object });
    else return this.start(preview, { adapter, object }, mayStart);
    return false;
  }

  private async setStatus(preview: Preview, changes: PreviewStatus): Promise<Preview> {
    const status = { ...preview.status, message: undefined, ...changes };
    if (jsonEqual(status, preview.status)) return preview;
    return this.cache.put(await this.manager.kube.replaceStatus(previews, preview, status));
  }

  /** The new exports that the named preview found. Undefined unless it is of the target's cluster, and they changed. */
  private async upstreamExports(preview: Preview, name: string, { current }: PreviewFacts): Promise<unknown> {
    const { kube } = this.manager;
    const { namespace } = preview.metadata;
    const upstream = await kube.get(previews, { namespace, name });
    if (upstream?.status?.exports !== "Changed" || upstream.spec.target.name !== current.recordedOwners.infraCluster)
      return undefined;
    const adapter = adapterOf(upstream.spec.target.kind);
    const object = await kube.get(adapter.resource, { namespace, name: upstream.spec.target.name });
    const outputs = (await readPreviewResult(kube, upstream))?.outputs;
    if (!object || !isObject(outputs)) return undefined;
    const { proposed } = await observePreview(this.manager, { adapter, object }, {});
    return proposed.parseOutputs(outputs, proposed).exported;
  }

  /** Undefined if `exportsFrom` names a preview that has no new exports for the target. */
  private async observe(preview: Preview, target: AdaptedObject): Promise<PreviewFacts | undefined> {
    const { proposed = {} } = preview.spec;
    const facts = await observePreview(this.manager, target, proposed);
    if (!proposed.exportsFrom) return facts;
    const exported = await this.upstreamExports(preview, proposed.exportsFrom.name, facts);
    return exported ? observePreview(this.manager, target, proposed, exported) : undefined;
  }

  private async start(preview: Preview, target: AdaptedObject, mayStart: () => boolean): Promise<boolean> {
    const end = (status: PreviewStatus): Promise<false> => this.setStatus(preview, status).then(() => false);
    const facts = await this.observe(preview, target);
    if (!facts)
      return end(failed("exportsFrom must name a finished preview of this object's cluster that has new exports."));
    const decision = decidePreview(facts, preview.spec.unrestricted === true);
    if (decision.do === "report") return end(decision.status);
    if (!mayStart()) {
      await end({ phase: "Pending", message: "Waiting for a free slot under --max-active-jobs." });
      return true;
    }
    const { inputs, notes, approvable } = decision;
    const planned = previewRun(facts.proposed, inputs, previewJobName(crypto.randomUUID()));
    const { job, image } = planned.run;
    const startTime = timestamp(this.manager.now());
    // This write is conditional, so a preview gets one Job, also with two managers.
    const claimed = await this.setStatus(preview, {
      phase: "Running",
      job,
      image,
      startTime,
      inputsHash: inputs.baseHash,
      notes,
      approvable,
    });
    await startPreviewJob(this.manager, claimed, facts, planned, inputs.files).catch((error) =>
      this.setStatus(claimed, failed(`The Job could not be started: ${messageOf(error)}`)),
    );
    return false;
  }

  private async follow(preview: Preview, target: AdaptedObject): Promise<unknown> {
    const { manager } = this;
    const { job: name = "", image = "", startTime = "" } = preview.status ?? {};
    const observed = await observeJob(manager, { namespace: preview.metadata.namespace, name }, UNTRACKED);
    const age = manager.now() - Date.parse(startTime);
    if (observed.is === "starting" && observed.problem && age >= startTimeout(observed.problem))
      return this.setStatus(preview, failed(observed.problem.message));
    if (observed.is !== "ended" || (!observed.job && age < CLAIM_GRACE)) return undefined;
    const { report, summary, digest } = outcomeOf({ job: name, image }, { ...observed, note: {}, leased: true });
    const result = report?.plan && !report.error ? await readPreviewResult(manager.kube, preview) : undefined;
    if (!report?.plan || !result) return this.setStatus(preview, failed(summary ?? "The Job left no plan."));
    const { proposed } = (await this.observe(preview, target)) ?? (await observePreview(manager, target, {}));
    const { outputs, text } = result;
    const parsed = isObject(outputs) ? proposed.parseOutputs(outputs, proposed) : undefined;
    if (parsed && !parsed.exported) return this.setStatus(preview, failed(parsed.validity.message));
    const exports = outputs === "unknown" ? "Unknown" : parsed ? "Changed" : "Unchanged";
    return this.setStatus(preview, {
      phase: "Planned",
      ...plannedStatus(proposed, preview.status as PreviewStatus, {
        ...report.plan,
        digest,
        verdicts: report.verdicts,
      }),
      text,
      exports: proposed.exportedOutputs && exports,
    });
  }
}
