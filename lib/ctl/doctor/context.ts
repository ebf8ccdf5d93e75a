import { ANNOTATION } from "../../api/keys.ts";
import { ADAPTERS } from "../../kinds/index.ts";
import { ignoringUnserved } from "../../kube/discovery.ts";
import { ignoring } from "../../kube/errors.ts";
import { hasAnnotation, type Resource } from "../../kube/resource.ts";
import { readManagerInfos } from "../../observe/manager-info.ts";
import { type Ctl, listedNamespace } from "../context.ts";
import { type TargetObject, targetOf } from "../refs.ts";
import { listSome } from "../views/list.ts";
import type { NextStep } from "./result.ts";

export type FoundManager = Awaited<ReturnType<typeof readManagerInfos>>[number];

/** What several checks need. Each part is read once, and its refusal reaches every check that asks for it. */
export class DoctorContext {
  /** Undefined for all. */
  readonly namespace?: string;
  private listed?: Promise<TargetObject[]>;
  private announced?: Promise<FoundManager[]>;

  constructor(readonly ctl: Ctl) {
    this.namespace = listedNamespace(ctl);
  }

  /** The clusters, machines and pools that CAPTF manages. A kind without a CRD has none. */
  targets(): Promise<TargetObject[]> {
    this.listed ??= Promise.all(
      ADAPTERS.map(async (adapter) => {
        const found = await this.list(adapter.resource);
        return found.filter((one) => !hasAnnotation(one, ANNOTATION.managedBy)).map((one) => targetOf(adapter, one));
      }),
    ).then((lists) => lists.flat());
    return this.listed;
  }

  /** The managers that may serve these objects. */
  managers(): Promise<FoundManager[]> {
    this.announced ??= readManagerInfos(this.ctl.kube).then((all) =>
      all.filter(({ scope }) => !this.namespace || !scope.namespace || scope.namespace === this.namespace),
    );
    return this.announced;
  }

  /** None if the user may not see them. */
  async visibleManagers(): Promise<FoundManager[]> {
    return (await this.managers().catch(ignoring(403))) ?? [];
  }

  async list<T>(resource: Resource<T>): Promise<T[]> {
    return (
      (
        await this.ctl.kube
          .list(resource, { namespace: this.namespace })
          .catch(ignoring(404))
          .catch(ignoringUnserved(this.ctl.kube, resource))
      )?.items ?? []
    );
  }

  nameOf({ name, ref }: TargetObject): string {
    return this.namespace ? name : `${ref.namespace}/${name}`;
  }

  namesOf(targets: TargetObject[]): string {
    return listSome(targets.map((target) => this.nameOf(target)));
  }

  explain({ name, ref }: TargetObject): NextStep {
    return { does: "See how to resolve that", command: this.ctl.suggest(ref.namespace).ctl("explain", name) };
  }
}
