import type { Preview, PreviewStatus } from "../../api/schemas/preview.ts";
import { previewEnded, previews } from "../../api/schemas/preview.ts";
import { mapLimited } from "../../io/map-limited.ts";
import { sleep } from "../../kube/backoff.ts";
import { messageOf } from "../../kube/errors.ts";
import { pathOf } from "../../kube/resource.ts";
import { suggester } from "../../term/suggest.ts";
import { CTL_CONCURRENCY } from "../concurrency.ts";
import type { Ctl } from "../context.ts";
import { withNextStep } from "../errors.ts";
import { type ShownPlan, shownPlan } from "../views/plan.ts";
import type { DiffTarget } from "./proposals.ts";
import { proposesChange } from "./proposals.ts";
import type { DiffEntry } from "./report.ts";

interface PreviewTimes {
  ttl: number;
  /** When to stop waiting. */
  deadline: number;
}

/** What a finished preview says of its plan. */
export function shownPreviewPlan({ plan, text }: PreviewStatus): ShownPlan | undefined {
  return plan && shownPlan(plan, text ? text.split("\n") : undefined);
}

/** The previews of one diff. */
export class PreviewRunner {
  private readonly created: Preview[] = [];

  constructor(
    private readonly ctl: Ctl,
    private readonly times: PreviewTimes,
  ) {}

  /** Previews a cluster, and then its control plane and pools with the exports that it would have. */
  async previewCluster(group: DiffTarget[]): Promise<DiffEntry[]> {
    const cluster = group.find((one) => !one.target.adapter.member && proposesChange(one));
    const { entry, preview } = cluster ? await this.previewObject(cluster) : {};
    const exports = entry?.result === "failed" ? "Failed" : preview?.status?.exports;
    const members = group
      .filter(({ target }) => target.adapter.member)
      .map(async (member): Promise<DiffEntry[]> => {
        const { target, proposed } = member;
        const unknown =
          exports === "Failed"
            ? `${entry?.object} has no plan, so it is not known whether its exports change.`
            : exports === "Unknown" &&
              `The exports of ${entry?.object} are not known until it is applied. This object is planned again then, if they have changed.`;
        const exportsFrom = exports === "Changed" && preview ? { name: preview.metadata.name } : undefined;
        const notes = [
          ...member.notes,
          ...(exportsFrom ? [`This is planned with the new exports of ${entry?.object}.`] : []),
        ];
        const own =
          exportsFrom || proposesChange(member)
            ? (await this.previewObject({ target, proposed: { ...proposed, exportsFrom }, notes })).entry
            : undefined;
        if (!unknown) return own ? [own] : [];
        return own && own.result !== "unchanged"
          ? [{ ...own, notes: [...own.notes, unknown] }]
          : [{ namespace: target.ref.namespace, object: target.name, result: "unknown", message: unknown, notes: [] }];
      });
    return [...(entry ? [entry] : []), ...(await Promise.all(members)).flat()];
  }

  /** Deletes all but those that an entry names, which an approver or a failed Job's log needs. */
  async deleteUnneeded(entries: DiffEntry[]): Promise<void> {
    const unneeded = this.created.filter(({ metadata }) => !entries.some(({ preview }) => preview === metadata.name));
    // One that cannot be deleted expires.
    await mapLimited(unneeded, CTL_CONCURRENCY, ({ metadata }) =>
      this.ctl.kube.delete(previews, metadata).catch(() => false),
    );
  }

  private async run({ target: { ref }, proposed }: DiffTarget, unrestricted?: true): Promise<Preview> {
    const { kube, now } = this.ctl;
    const { kind, namespace, name } = ref;
    let preview = await kube.request<Preview>({
      method: "POST",
      path: pathOf(previews, { namespace }),
      // A misspelt field would be dropped, and the plan would be of another change.
      query: { fieldValidation: "Strict" },
      body: {
        apiVersion: previews.apiVersion,
        kind: previews.kind,
        metadata: { generateName: `${name.replaceAll(".", "-").slice(0, 48)}-` },
        spec: { target: { kind, name }, proposed, unrestricted, ttlSeconds: Math.ceil(this.times.ttl / 1000) },
      },
    });
    this.created.push(preview);
    for (let polls = 1; !previewEnded(preview); polls++) {
      const { phase, message = "" } = preview.status ?? {};
      if (now() >= this.times.deadline)
        throw new Error(
          `The preview did not end within --timeout. ${phase ? `It is ${phase}. ${message}` : "No manager has taken it up."}`.trim(),
        );
      await sleep(Math.min(3000, polls * 100));
      const current = await kube.get(previews, preview.metadata);
      if (!current) throw new Error("The preview expired or was deleted before it ended.");
      preview = current;
    }
    return preview;
  }

  private async previewObject(subject: DiffTarget): Promise<{ entry: DiffEntry; preview?: Preview }> {
    const { target, notes } = subject;
    const base = { namespace: target.ref.namespace, object: target.name, notes };
    let refusal = "";
    try {
      let preview = await this.run(subject);
      if (preview.status?.phase === "Refused") {
        refusal = `${preview.status.message} `;
        preview = await this.run(subject, true);
      }
      return { entry: { ...base, ...entryOf(subject, preview) }, preview };
    } catch (error) {
      const message = messageOf(withNextStep(error, this.ctl.kube.server)).replaceAll("spec.proposed.", "");
      return { entry: { ...base, result: "failed", message: refusal + message } };
    }
  }
}

function entryOf(
  { target, notes }: DiffTarget,
  { metadata, status }: Preview,
): Omit<DiffEntry, "namespace" | "object"> {
  const plan = status && shownPreviewPlan(status);
  if (status?.phase === "Unchanged") return { result: "unchanged", notes: [] };
  if (!status || !plan) {
    const log = status?.job ? [`The Job is ${status.job}.`] : [];
    return {
      result: "failed",
      message: status?.message,
      notes: [...notes, ...log],
      preview: status?.job && metadata.name,
    };
  }
  const { needsApproval, approvable } = status;
  const changes = plan.resources?.length || plan.truncated || status.plan?.outputChanges;
  const offered = needsApproval && approvable;
  // It is run by someone else, so it has none of this caller's flags.
  const approve = suggester("captf ctl", { namespace: metadata.namespace }).ctl(
    "approve",
    target.name,
    "--preview",
    plan.hash,
  );
  return {
    result: changes ? "changed" : "unchanged",
    notes: [...notes, ...(status.notes ?? [])],
    plan,
    needsApproval,
    ...(offered && { preview: metadata.name, approve }),
  };
}
