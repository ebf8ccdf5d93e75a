import { z } from "zod";
import { LABEL } from "../api/keys.ts";
import { API_VERSION, terraformPolicies } from "../api/kinds.ts";
import { policySpec } from "../api/schemas/policy.ts";
import { VERSION } from "../api/version.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { truncate } from "../encoding/text.ts";
import { findAdapter, ownerOf } from "../kinds/index.ts";
import { secrets } from "../kube/builtin.ts";
import { valueAt } from "../kube/managed-fields.ts";
import { keyOf, resource } from "../kube/resource.ts";
import { damagedExport, InvalidExport, notAnExport } from "./encryption.ts";
import { itemId } from "./graph.ts";
import { type ExportItem, purposeOf, toExportItem } from "./items.ts";
import { mayBeCarried, sameKind } from "./kinds.ts";

const FORMAT = "captf-export";
/** Version 1 has only CAPTF's infrastructure kinds and their Secrets, and is otherwise the same. */
const FORMAT_VERSION = 2;

const name = z.string().regex(/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/);
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const texts = z.record(z.string(), z.string()).optional();

const anyHeader = z.object({ format: z.literal(FORMAT), version: z.int().min(1) });
const header = z.object({ takenAt: z.iso.datetime() });
const trailer = z.strictObject({ count: z.int() });
const owner = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  controller: z.boolean().optional(),
  blockOwnerDeletion: z.boolean().optional(),
});
const item = z
  .looseObject({
    apiVersion: z.string(),
    kind: z.string(),
    metadata: z.object({
      name,
      namespace: name.optional(),
      labels: texts,
      annotations: texts,
      finalizers: z.array(z.string()).optional(),
      ownerReferences: z.array(owner).optional(),
      managedFields: z.array(z.looseObject({})).optional(),
    }),
    spec: z.record(z.string(), z.unknown()).optional(),
    data: texts,
  })
  .refine(({ kind, data = {} }) => kind !== secrets.kind || Object.values(data).every((value) => BASE64.test(value)));

export interface ExportContents {
  /** Also tells one export from another. */
  takenAt: string;
  items: ExportItem[];
}

export async function* exportLines(
  items: AsyncIterable<ExportItem> | Iterable<ExportItem>,
  now: number,
): AsyncGenerator<string> {
  const takenAt = new Date(now).toISOString();
  yield JSON.stringify({ format: FORMAT, version: FORMAT_VERSION, takenAt, captf: VERSION });
  const written = new Set<string>();
  for await (const next of items) {
    // The reader refuses the whole file for one such item.
    if (!isExportable(next) || written.has(itemId(next))) throw new InvalidExport(`cannot hold ${describe(next)}`);
    written.add(itemId(next));
    yield JSON.stringify(next);
  }
  yield JSON.stringify({ count: written.size });
}

function readHeader(value: unknown): string {
  const version = anyHeader.safeParse(value).data?.version;
  if (version === undefined) throw notAnExport();
  if (version > FORMAT_VERSION)
    throw new InvalidExport(
      `has the format version ${version}, and this release reads ${FORMAT_VERSION}; upgrade captf`,
    );
  const { data } = header.safeParse(value);
  if (!data) throw damagedExport("has a damaged header");
  return data.takenAt;
}

/** Whether the destination has the kind, and in which scope, is for the import to see. */
function isWellPlaced(given: ExportItem): boolean {
  const { kind, metadata, spec } = given;
  if (!mayBeCarried(given)) return false;
  if (sameKind(given, terraformPolicies)) return policySpec.safeParse(spec).success;
  if (findAdapter(kind))
    return given.apiVersion === API_VERSION && !!metadata.namespace && !!valueAt(spec, ["source", "image"]);
  if (!sameKind(given, secrets)) return true;
  const owner = ownerOf(metadata);
  if (owner) return purposeOf(owner, metadata.name) !== undefined;
  return !metadata.labels?.[LABEL.managed] && !metadata.name.startsWith("tfstate-default-");
}

/** Whether the reader takes it. */
export function isExportable(given: ExportItem): boolean {
  return item.safeParse(given).success && isWellPlaced(given);
}

const describe = ({ kind, metadata }: ExportItem): string => `the ${truncate(kind, 64)} ${keyOf(metadata)}`;

/** Takes an export line by line, and refuses it at the first fault. */
export class ExportReader {
  private takenAt?: string;
  private count?: number;
  private readonly items = new Map<string, ExportItem>();

  take(line: string): void {
    const value = parseOrUndefined(line);
    if (this.takenAt === undefined) this.takenAt = readHeader(value);
    else if (this.count !== undefined) throw damagedExport("has data after its trailer");
    else {
      this.count = trailer.safeParse(value).data?.count;
      if (this.count === undefined) this.add(value);
    }
  }

  finish(): ExportContents {
    const { takenAt, count, items } = this;
    if (takenAt === undefined) throw notAnExport();
    if (count === undefined) throw damagedExport("is cut short");
    if (count !== items.size) throw damagedExport(`holds ${items.size} of its ${count} items`);
    return { takenAt, items: [...items.values()] };
  }

  private add(value: unknown): void {
    const data = item.safeParse(value).data as ExportItem | undefined;
    if (!data) throw damagedExport(`has no valid object in line ${this.items.size + 2}`);
    const what = describe(data);
    if (!isWellPlaced(data)) throw damagedExport(`holds ${what}, which no export of CAPTF would`);
    if (this.items.has(itemId(data))) throw damagedExport(`holds ${what} twice`);
    this.items.set(itemId(data), toExportItem(resource(data.apiVersion, data.kind), data));
  }
}
