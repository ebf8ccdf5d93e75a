import { truncate } from "../encoding/text.ts";
import { secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { approvalHash } from "../workspace/plan/counts.ts";
import { ownedMeta, planName, type WorkspaceRef } from "../workspace/resources/names.ts";
import { compress, decompress } from "./codec.ts";
import { MOVE_LABELS } from "./parts.ts";

/** Small enough to fit a Secret even if it does not compress at all. */
export const MAX_PLAN_BYTES = 1_000_000;
const PLAN_HASH = "captf.io/plan-hash";

/** Keeps the readable text of the plan with this hash, which must be masked already. */
export async function storePlanText(kube: Kube, owner: WorkspaceRef, hash: string, text: string): Promise<void> {
  const bytes = Buffer.byteLength(text);
  const cut = bytes > MAX_PLAN_BYTES;
  const kept = cut
    ? `${truncate(text, MAX_PLAN_BYTES)}\n\n[Cut here: the whole plan has ${bytes} bytes, and is in the Job's log.]\n`
    : text;
  const annotations = { [PLAN_HASH]: hash, "captf.io/truncated": String(cut), encoding: "gzip" };
  const metadata = ownedMeta(owner, planName(owner), { labels: MOVE_LABELS, annotations });
  await kube.apply(secrets, { metadata, type: "Opaque", data: { plan: (await compress(kept)).toString("base64") } });
}

/** Undefined unless the stored text is that of the plan with this hash. */
export async function readPlanText(
  kube: Kube,
  ref: WorkspaceRef,
  hash: string,
  imageDigest?: string,
): Promise<string | undefined> {
  const secret = await kube.get(secrets, { namespace: ref.namespace, name: planName(ref) });
  if (!secret || approvalHash(secret.metadata.annotations?.[PLAN_HASH] ?? "", imageDigest) !== hash) return undefined;
  const raw = await decompress(Buffer.from(secret.data?.plan ?? "", "base64"));
  return Buffer.isBuffer(raw) ? raw.toString() : undefined;
}
