import { packJson } from "../addons/job-protocol.ts";
import { secrets } from "../kube/builtin.ts";
import { emptyState, PART_BYTES } from "../state/codec.ts";
import { readState, stateFileOf } from "../state/read.ts";
import type { Plan } from "../workspace/plan/changes.ts";
import type { PreviewResult } from "../workspace/preview/result.ts";
import { PREVIEW_RESULT_KEY, plannedOutputs, previewText } from "../workspace/preview/result.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import type { StateBackend, StateVersion } from "./backend.ts";
import type { RunSetup } from "./context.ts";
import { RunFailure } from "./failure.ts";
import type { JobConfig } from "./job-config.ts";
import type { LockContext } from "./locking.ts";
import { retryUntilLockTimeout } from "./locking.ts";
import { prepareRun, runOperation } from "./operate.ts";
import { NO_CHANGES } from "./plan.ts";

const STATE_READS = 5;

/** Reads the state with no lock, and stores nothing. The preview's account could not anyway. */
class PreviewBackend implements StateBackend {
  text = "";

  constructor(private readonly lockContext: LockContext) {}

  async lock(): Promise<void> {}
  async save(): Promise<void> {}
  async saveProgress(): Promise<void> {}

  async savePlanText(_hash: string, text: string): Promise<void> {
    this.text = previewText(text);
  }

  async fetch(): Promise<StateVersion> {
    const { kube, owner, request } = this.lockContext;
    if (!request.lineage) {
      const lineage = crypto.randomUUID();
      return { lineage, serial: 0, resources: 0, outputs: {}, raw: emptyState(lineage) };
    }
    let reads = 0;
    return retryUntilLockTimeout(this.lockContext, async () => {
      const { content } = await readState(kube, owner);
      if (content.is === "read" && content.lineage === request.lineage)
        return { ...content, raw: await stateFileOf(content) };
      // With no lock, a state of several Secrets can be caught between two writes.
      const message = "The state cannot be read, or is no longer the same one.";
      throw ++reads < STATE_READS ? new Error(message) : new RunFailure("step", message);
    });
  }
}

/** Plans as the object's own Job would, and leaves the text and the new outputs in the preview's Secret. */
export async function executePreview(
  setup: Omit<RunSetup, "backend">,
  lockContext: LockContext,
  paths: RunnerPaths,
  { request: { preview }, files }: JobConfig,
): Promise<void> {
  const { kube, owner } = lockContext;
  const backend = new PreviewBackend(lockContext);
  let plan = NO_CHANGES;
  const onPlan = (made: Plan): void => {
    plan = made;
  };
  try {
    if (!preview) throw new Error("The request is not that of a preview.");
    await runOperation(await prepareRun({ ...setup, backend, onPlan }, paths, files), "plan");
    const result: PreviewResult = { text: backend.text, outputs: plannedOutputs(plan, preview.outputs) };
    const packed = packJson(result);
    if (Buffer.byteLength(packed, "base64") > PART_BYTES)
      throw new Error("The plan's new outputs do not fit a Secret.");
    const key = { namespace: owner.namespace, name: preview.secret };
    await retryUntilLockTimeout(lockContext, () =>
      kube.patch(secrets, key, { data: { [PREVIEW_RESULT_KEY]: packed } }),
    );
  } catch (error) {
    setup.session.fail(error);
  }
}
