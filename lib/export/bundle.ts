import { ANNOTATION } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import { sha256 } from "../encoding/json.ts";
import { adapterOf, findAdapter, ownerOf, refOf } from "../kinds/index.ts";
import { type Secret, secrets } from "../kube/builtin.ts";
import { decompress, parseState } from "../state/codec.ts";
import { partContent } from "../state/parts.ts";
import { recordIn } from "../state/records.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import { stateName, type WorkspaceRef } from "../workspace/resources/names.ts";
import { type ExportItem, purposeOf, type SecretPurpose } from "./items.ts";
import { sameKind } from "./kinds.ts";

/** What tells one readable state from another. */
export interface StateFingerprint {
  lineage: string;
  serial: number;
  /** Of the unpacked text: two writers may compress it differently. */
  digest: string;
  inputsHash?: string;
}

/** All that an export holds of one cluster, machine or pool. */
export interface ExportBundle {
  ref: WorkspaceRef;
  /** None for what a deleted object has left. */
  object?: TerraformObject;
  /** Each in the order of its parts. */
  secrets: Record<SecretPurpose, Secret[]>;
  record?: WorkspaceRecord;
  /** None if the state was missing or broken. */
  version?: StateFingerprint;
}

export function packedState({ secrets: { state } }: ExportBundle): Buffer {
  return Buffer.concat(state.map(partContent));
}

async function versionIn(bundle: ExportBundle): Promise<StateFingerprint | undefined> {
  const head = bundle.secrets.state[0]?.metadata;
  const raw = head?.name === stateName(bundle.ref) && (await decompress(packedState(bundle)));
  if (!Buffer.isBuffer(raw)) return undefined;
  const facts = parseState(raw);
  if (facts.is !== "read") return undefined;
  const { lineage, serial } = facts;
  return { lineage, serial, digest: sha256(raw), inputsHash: head?.annotations?.[ANNOTATION.inputsHash] };
}

function refIn(item: ExportItem): WorkspaceRef | undefined {
  const { kind, metadata } = item;
  if (sameKind(item, secrets)) return ownerOf(metadata);
  return findAdapter(kind) ? refOf(kind, metadata as TerraformObject["metadata"]) : undefined;
}

const byNumber = new Intl.Collator("en", { numeric: true }).compare;

/** Machines and pools come before clusters, since they start to run as soon as their cluster exists. */
export async function bundlesOf(items: ExportItem[]): Promise<ExportBundle[]> {
  const bundles = new Map<string, ExportBundle>();
  for (const item of items.toSorted((a, b) => byNumber(a.metadata.name, b.metadata.name))) {
    const ref = refIn(item);
    if (!ref) continue;
    const bundle = bundles.get(ref.suffix) ?? { ref, secrets: { overflow: [], record: [], backup: [], state: [] } };
    bundles.set(ref.suffix, bundle);
    if (item.kind === secrets.kind) bundle.secrets[purposeOf(ref, item.metadata.name) as SecretPurpose].push(item);
    else bundle.object = item as ExportItem & TerraformObject;
  }
  for (const bundle of bundles.values()) {
    bundle.record = recordIn(bundle.secrets.record[0]);
    bundle.version = await versionIn(bundle);
  }
  const rank = ({ ref }: ExportBundle): number => Number(!adapterOf(ref.kind).member);
  return [...bundles.values()].sort((a, b) => rank(a) - rank(b));
}
