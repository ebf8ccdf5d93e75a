import { REPORTERS } from "../../catalog/events.ts";
import { sleep } from "../../kube/backoff.ts";
import { type CoreEvent, coreEvents } from "../../kube/builtin.ts";
import { hasCode } from "../../kube/errors.ts";
import { Informer } from "../../kube/informer.ts";
import type { KubeObject, Resource } from "../../kube/resource.ts";
import { hanging, span } from "../../term/layout.ts";
import type { OutputStream } from "../../term/terminal.ts";
import { withoutKubectlAdvice } from "../../workspace/decide/apply.ts";
import type { Ctl } from "../context.ts";
import { draw } from "../print.ts";
import type { GoalResult } from "./goal.ts";
import type { Mutation } from "./mutation.ts";

type Goal = Mutation["goals"][number];

const NOISE = [
  "StepSucceeded",
  "ConditionChanged",
  "RunStarted",
  "RunFinished",
  "StateAdopted",
  "StateBackedUp",
  "DigestPinned",
];
const GONE: GoalResult = { ok: true, message: "It is gone." };
/** For a user who may read an object but not watch it. */
const POLL = 2000;

/** Reads the object again, since a watch's copy may be older than the write. */
export async function checkGoal({ kube }: Ctl, { target, check }: Goal): Promise<GoalResult | undefined> {
  let object: KubeObject | undefined;
  try {
    object = await kube.get(target.resource, target.object.metadata);
  } catch (error) {
    if (hasCode(error, 401, 403)) throw error;
    return undefined;
  }
  return object ? check(object) : GONE;
}

/** Prints the Events of some objects as they come, until each has met or missed its goal. */
export class GoalWatcher {
  private readonly stopped = new AbortController();
  private changed = new AbortController();
  private readonly dirty = new Set<Goal>();
  private readonly began: number;

  private constructor(
    private readonly ctl: Ctl,
    private readonly goals: Goal[],
    private readonly stream: OutputStream,
  ) {
    this.began = ctl.now();
  }

  /** Comes before the write, so that exactly the Events after it are new. */
  static async begin(ctl: Ctl, goals: Goal[], stream: OutputStream): Promise<GoalWatcher> {
    const watcher = new GoalWatcher(ctl, goals, stream);
    const only = goals.length === 1 ? goals[0]?.target.object.metadata.name : undefined;
    const scopes = Map.groupBy(
      goals,
      ({ target: { object, resource } }) => `${object.metadata.namespace}/${resource.kind}`,
    );
    const watches = [...scopes.values()].flatMap((own) => {
      const { resource, object } = (own[0] as Goal).target;
      const { namespace } = object.metadata;
      const goalFor = (name?: string): Goal | undefined =>
        own.find(({ target }) => target.object.metadata.name === name);
      const about = [`involvedObject.kind=${resource.kind}`, ...(only ? [`involvedObject.name=${only}`] : [])].join();
      return [
        watcher.watch(coreEvents, namespace, about, (event, isNew) => {
          if (isNew) watcher.printEvent(goalFor(event.involvedObject.name), event);
        }),
        watcher.watch(resource, namespace, only && `metadata.name=${only}`, ({ metadata }) =>
          watcher.markChanged(goalFor(metadata.name)),
        ),
      ];
    });
    await Promise.all(watches);
    return watcher;
  }

  async finish(timeout: number): Promise<void> {
    const open = new Set(this.goals);
    const missed: Goal[] = [];
    while (open.size > 0) {
      const due = [...open].filter((goal) => !this.changed.signal.aborted || this.dirty.has(goal));
      this.dirty.clear();
      this.changed = new AbortController();
      for (const goal of due) {
        const result = await checkGoal(this.ctl, goal);
        if (!result) continue;
        open.delete(goal);
        this.print(goal, result.message);
        if (!result.ok) missed.push(goal);
      }
      const [late] = open;
      if (late && this.ctl.now() > this.began + timeout)
        throw this.failure(late, `has not finished in ${span(timeout)}`);
      if (late) await sleep(POLL, this.changed.signal);
    }
    if (missed[0]) throw this.failure(missed[0], "did not succeed");
  }

  [Symbol.dispose](): void {
    this.stopped.abort();
  }

  private async watch<T extends KubeObject>(
    resource: Resource<T>,
    namespace: string | undefined,
    fieldSelector: string | undefined,
    take: (object: T, isNew: boolean) => unknown,
  ): Promise<void> {
    const informer = new Informer(this.ctl.kube, resource, { namespace, fieldSelector });
    const failed = Promise.withResolvers<unknown>();
    void informer.run(this.stopped.signal, failed.resolve);
    await Promise.race([informer.synced, failed.promise]);
    informer.onChange((before, after) => take((after ?? before) as T, !before));
  }

  private markChanged(goal: Goal | undefined): void {
    if (!goal) return;
    this.dirty.add(goal);
    this.changed.abort();
  }

  private printEvent(goal: Goal | undefined, { reason = "", message = "", reportingComponent }: CoreEvent): void {
    if (goal && !NOISE.includes(reason) && reportingComponent !== REPORTERS.ctl)
      this.print(goal, withoutKubectlAdvice(message));
  }

  private print({ target }: Goal, message: string): void {
    const lead = `${span(this.ctl.now() - this.began).padStart(4)}  ${this.goals.length > 1 ? `${target.name}  ` : ""}`;
    draw(this.ctl, this.stream, message, (text, style) => hanging(style, lead, text));
  }

  private failure({ target }: Goal, what: string): Error {
    const see = this.ctl.suggest(target.object.metadata.namespace ?? "").ctl("explain", target.name);
    return new Error(`${target.name} ${what}; see: ${see}`);
  }
}
