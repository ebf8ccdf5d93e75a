import { ANNOTATION } from "../../api/keys.ts";
import { jsonEqual } from "../../encoding/json.ts";
import type { Kube } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import type { KubeObject } from "../../kube/resource.ts";
import { pinHolders } from "../../workspace/inputs/pin.ts";
import type { NamedObject } from "../refs.ts";

/** Selects further values of an object that must not change between the preview and the write. */
export type Precondition<T> = (object: T) => unknown;

const BOOKKEEPING = Object.fromEntries(
  [ANNOTATION.blockMove, ANNOTATION.lineage, ANNOTATION.endpointSource, ANNOTATION.storeOwner].map((key) => [
    key,
    undefined,
  ]),
);
const MAX_CONFLICTS = 10;

/** What people can change. The resourceVersion would not do: every refresh changes it while the user reads the preview. */
function intent({ metadata }: KubeObject): unknown {
  const { uid, generation, labels, annotations, deletionTimestamp } = metadata;
  return [uid, generation, labels, { ...annotations, ...BOOKKEEPING }, deletionTimestamp, pinHolders(metadata)];
}

export class ChangedSincePlan extends Error {
  constructor(what: string) {
    super(`${what} has changed since the plan was made; run the command again to see the new plan`);
  }
}

/** Makes each write conditional on what the preview was based on, and remembers which objects were written. */
export class GuardedWriter {
  /** Each as the last write left it. */
  private readonly latest = new Map<NamedObject, KubeObject>();

  constructor(private readonly kube: Kube) {}

  get written(): NamedObject[] {
    return [...this.latest.keys()];
  }

  /** For a write that was made on an object's behalf, such as one of its Secrets. */
  markWritten(subject: NamedObject): void {
    this.latest.set(subject, this.latest.get(subject) ?? subject.object);
  }

  /** The object as it is now, if it is unchanged since the preview or the last write. Otherwise this throws. */
  async verify<T extends KubeObject>(subject: NamedObject<T>, precondition?: Precondition<T>): Promise<T> {
    const known = (this.latest.get(subject) ?? subject.object) as T;
    const fresh = await this.kube.get(subject.resource, known.metadata);
    if (fresh && jsonEqual([intent(fresh), precondition?.(fresh)], [intent(known), precondition?.(known)]))
      return fresh;
    throw new ChangedSincePlan(subject.name);
  }

  /** A merge patch, which leaves an applier the owner of everything else. */
  patch<T extends KubeObject>(
    subject: NamedObject<T>,
    patchOf: (fresh: T) => { metadata?: object; spec?: object },
    precondition?: Precondition<T>,
  ): Promise<T> {
    return this.write(subject, precondition, (fresh) => {
      const { metadata, spec } = patchOf(fresh);
      const { resourceVersion } = fresh.metadata;
      return this.kube.patch(subject.resource, fresh.metadata, { metadata: { ...metadata, resourceVersion }, spec });
    });
  }

  /** Server-side apply, for annotations whose meaning depends on who owns them. */
  applyAs<T extends KubeObject>(subject: NamedObject<T>, fieldManager: string, annotations: object): Promise<T> {
    return this.write(subject, undefined, ({ metadata: { name, namespace, resourceVersion } }) =>
      this.kube.apply(subject.resource, { metadata: { name, namespace, resourceVersion, annotations } } as T, {
        fieldManager,
      }),
    );
  }

  private async write<T extends KubeObject>(
    subject: NamedObject<T>,
    precondition: Precondition<T> | undefined,
    send: (fresh: T) => Promise<T>,
  ): Promise<T> {
    for (let conflicts = 0; ; conflicts++) {
      const fresh = await this.verify(subject, precondition);
      try {
        const written = await send(fresh);
        this.latest.set(subject, written);
        return written;
      } catch (error) {
        if (!hasCode(error, 409) || conflicts === MAX_CONFLICTS) throw error;
      }
    }
  }
}
