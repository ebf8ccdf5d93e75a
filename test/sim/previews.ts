import fc from "fast-check";
import { ANNOTATION } from "../../lib/api/keys.ts";
import { encodeAdvanceApproval } from "../../lib/workspace/decide/advance-approval.ts";
import { textOf } from "./invariants.ts";
import { key } from "./names.ts";

const TTL_SECONDS = 90;
const PLURAL = "terraformpreviews";

/** As a pipeline does for a pull request that changes the cluster's range. */
function preview({ site, clock }, { to }) {
  const { spec } = site.object("c") ?? {};
  if (!spec) return;
  const proposed = { spec: { ...spec, variables: { ...spec.variables, cidr: to } } };
  const target = { kind: "TerraformCluster", name: "c" };
  site.api.create(PLURAL, {
    metadata: key(`preview-${clock.uuid()}`),
    spec: { target, proposed, ttlSeconds: TTL_SECONDS },
  });
}

/** As a reviewer does: reads the text of the newest preview, and approves its hash. */
function approvePreview({ site, clock, checks }) {
  const { status } = site.api.list(PLURAL).findLast((one) => one.status?.approvable && one.status.needsApproval) ?? {};
  if (!status || status.plan.recreate) return;
  for (const change of JSON.parse(status.text)) checks.approved.add(textOf(change));
  const approval = { hash: status.plan.planHash, inputsHash: status.inputsHash, expires: clock.now + 60_000 };
  site.annotate("c", { [ANNOTATION.approvePreview]: encodeAdvanceApproval(approval) });
}

export const PREVIEW_ACTIONS = { preview, "approve preview": approvePreview };

/** Puts a pull request among the other steps: its preview, its approval, and the merge of that change or another. */
export const withPreview = fc
  .record({
    at: fc.nat(20),
    gap: fc.nat(2),
    to: fc.integer({ min: 1, max: 2 }),
    merged: fc.boolean(),
    wait: fc.constantFrom(0, 400, 15_000),
  })
  .map(
    ({ at, gap, to, merged, wait }) =>
      (steps) =>
        steps
          .toSpliced(at + 2 * gap, 0, { wait: 400, act: "edit cidr", to: merged ? to : 3 - to })
          .toSpliced(at + gap, 0, { wait: 15_000, act: "approve preview" })
          .toSpliced(at, 0, { wait, act: "preview", to }),
  );
