import { parseExact, sha256 } from "../encoding/json.ts";
import type { Kube } from "../kube/client.ts";
import type { WorkspaceRef } from "../workspace/resources/names.ts";
import { MAX_PARTS, partName, stateName } from "../workspace/resources/names.ts";
import type { RunRequest } from "../workspace/run/request.ts";
import { decompress, packState, parseState } from "./codec.ts";
import { readState } from "./read.ts";
import { writeState } from "./write.ts";

/** The backup is damaged, so a retry cannot help. */
export class InvalidBackup extends Error {}

/**
 * Replaces the state, whatever condition it is in, with a backup. It gets a serial above every one known, so serials
 * never repeat and the restore can be undone in turn. Returns the state as written. The caller holds the lock.
 */
export async function restoreBackup(
  kube: Kube,
  owner: WorkspaceRef,
  packed: Buffer,
  { checksum, above, inputsHash }: NonNullable<RunRequest["restore"]>,
  adjust: (raw: Buffer) => Promise<Buffer>,
): Promise<Buffer> {
  if (sha256(packed) !== checksum) throw new InvalidBackup("The backup does not match its checksum.");
  const raw = await decompress(packed);
  const facts = Buffer.isBuffer(raw) ? parseState(raw) : raw;
  if (facts.is !== "read") throw new InvalidBackup(`The backup ${facts.why}.`);
  // Every name is tried, since a damaged state may have parts beyond a gap.
  const found = await readState(
    kube,
    owner,
    Array.from({ length: MAX_PARTS }, (_, index) => partName(stateName(owner), index)),
  );
  const serial = Math.max(above, facts.serial, found.content.is === "read" ? found.content.serial : 0) + 1;
  const restored = await adjust(Buffer.from(JSON.stringify({ ...(parseExact(raw.toString()) as object), serial })));
  await writeState(kube, owner, found, { packed: await packState(restored), inputsHash });
  return restored;
}
