import { ANNOTATION, CTL_FIELD_MANAGER, FIELD_MANAGER } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { packedState } from "../../export/bundle.ts";
import { withAnnotations, withoutAnnotations } from "../../export/items.ts";
import { adapterOf } from "../../kinds/index.ts";
import { type Secret, secrets } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { readState } from "../../state/read.ts";
import { writeState } from "../../state/write.ts";
import { PIN_ANNOTATIONS } from "../../workspace/inputs/pin.ts";
import { inputsName, stateName } from "../../workspace/resources/names.ts";
import { removalPatch } from "../mutation/edit.ts";
import { isBusy } from "../mutation/goal.ts";
import { ChangedSincePlan, type GuardedWriter } from "../mutation/writer.ts";
import { type TargetObject, targetOf } from "../refs.ts";
import { fingerprintState } from "./destination.ts";
import type { ImportStep } from "./import-step.ts";
import { conflictAsChanged, type ObjectImport } from "./objects.ts";

/** The mark tells a later run that the import is not finished, and whether the pause is its own. */
function pausing(object: TerraformObject): Record<string, string> {
  if (!hasAnnotation(object, ANNOTATION.paused))
    return { [ANNOTATION.paused]: "true", [ANNOTATION.importing]: "paused" };
  return hasAnnotation(object, ANNOTATION.importing) ? {} : { [ANNOTATION.importing]: "was-paused" };
}

/** The writes of one step. An import calls each method for all of its steps before it calls the next method. */
export class ImportWriter {
  /** What a deleted object has left is audited under that object's name. */
  readonly target: TargetObject;

  constructor(
    private readonly kube: Kube,
    readonly step: ImportStep,
  ) {
    const { ref, object } = step.bundle;
    const absent = { metadata: { namespace: ref.namespace, name: ref.name } } as TerraformObject;
    this.target = targetOf(adapterOf(ref.kind), step.destination.object ?? object ?? absent);
  }

  private get hold(): Record<string, string> {
    return this.step.hold ? { [ANNOTATION.hold]: "true" } : {};
  }

  /** A start marks the object busy in a conditional write, so after this one no Job runs and none can start. */
  async pause(writer: GuardedWriter): Promise<void> {
    if (this.step.object !== "pause") return;
    const patchOf = (fresh: TerraformObject): object => ({
      metadata: { annotations: { ...this.hold, ...pausing(fresh) } },
    });
    this.target.object = await writer.patch(this.target, patchOf, isBusy);
  }

  async store(writer: GuardedWriter): Promise<void> {
    const { kube, step, target } = this;
    const { bundle, destination } = step;
    if (step.secrets.length === 0 && !step.replace) return;
    const what = `the state of ${target.name}`;
    const stored = await readState(kube, bundle.ref);
    if (!jsonEqual(await fingerprintState(stored), { version: destination.version, parts: destination.parts }))
      throw new ChangedSincePlan(what);
    for (const secret of step.secrets) {
      await this.put(secret).catch(conflictAsChanged(what));
      writer.markWritten(target);
    }
    if (!step.replace) return;
    const next = { packed: packedState(bundle), inputsHash: bundle.version?.inputsHash };
    await writeState(kube, target.ref, stored, next).catch(conflictAsChanged(what));
    writer.markWritten(target);
  }

  /** A pin's field manager decides whether it is temporary, so it is applied separately while the object is paused. */
  async create(writer: GuardedWriter, objects: ObjectImport): Promise<void> {
    const { kube, step, target } = this;
    if (step.object === "create") {
      const bare = withoutAnnotations(target.object, PIN_ANNOTATIONS);
      const wanted = withAnnotations(bare, { ...this.hold, ...(step.pin && pausing(bare)) });
      target.object = await objects.create(target.resource, wanted).catch(conflictAsChanged(target.name));
      writer.markWritten(target);
    }
    if (!step.pin) return;
    const { name, namespace, uid } = target.object.metadata;
    const fieldManager = step.pin[ANNOTATION.admittedFor] ? FIELD_MANAGER : CTL_FIELD_MANAGER;
    const pinned = { metadata: { name, namespace, uid, annotations: step.pin } } as TerraformObject;
    await kube.apply(target.resource, pinned, { fieldManager });
  }

  /** Unconditional: Cluster API and the manager mark a new object meanwhile. */
  async resume(): Promise<void> {
    const { resource, object } = this.target;
    const mark = object.metadata.annotations?.[ANNOTATION.importing];
    if (mark === undefined) return;
    const annotations = removalPatch([ANNOTATION.importing, ...(mark === "paused" ? [ANNOTATION.paused] : [])]);
    await this.kube.patch(resource, object.metadata, { metadata: { annotations } });
  }

  /** A part of the state is only ever created, so that it cannot overwrite one that has appeared since the plan. */
  private async put(secret: Secret): Promise<unknown> {
    const { kube, target } = this;
    const { name, labels, annotations } = secret.metadata;
    if (name.startsWith(stateName(target.ref))) return kube.create(secrets, secret);
    if (name !== inputsName(target.ref)) return kube.apply(secrets, secret);
    const found = await kube.get(secrets, secret.metadata);
    if (!found) return kube.create(secrets, secret);
    const metadata = {
      ...found.metadata,
      labels: { ...found.metadata.labels, ...labels },
      annotations: { ...found.metadata.annotations, ...annotations },
    };
    return kube.update(secrets, { ...secret, metadata });
  }
}
