import { StringDecoder } from "node:string_decoder";
import { ANNOTATION } from "../api/keys.ts";
import { type Secret, secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { stagingName, stateName, type WorkspaceRef } from "../workspace/resources/names.ts";
import type { StateSummary, UnreadableState } from "../workspace/snapshot.ts";
import { decompress, decompressInPieces, parseState } from "./codec.ts";
import { CHECKSUM_ANNOTATION, readChain, readPartsFrom, type SecretChain } from "./parts.ts";
import { StateSummarizer } from "./summarize.ts";

/** On the head of a staging set: the checksum of the state that it replaces. */
export const REPLACES_ANNOTATION = "captf.io/replaces";

export interface ReadableState extends StateSummary {
  is: "read";
  packed: Buffer;
  checksum: string;
}

export type StateContent = ReadableState | UnreadableState | { is: "missing" };

/** A state and the Secrets that it was read from. */
export interface StoredState {
  content: StateContent;
  /** The main Secrets that belong to it. */
  parts: Secret[];
  /** Main Secrets beyond its end. */
  strays: Secret[];
  /** Whether there is a staging set, and whether it is where the content came from. */
  staging: "none" | "newest" | "obsolete";
}

export async function decodeChain({ parts: [head], packed, checksum }: SecretChain): Promise<StateContent> {
  if (!head) return { is: "missing" };
  const [decoder, summarizer] = [new StringDecoder(), new StateSummarizer()];
  const fault = await decompressInPieces(packed, (piece) => summarizer.write(decoder.write(piece)));
  const facts = fault ?? parseState(summarizer.text + decoder.end());
  if (facts.is !== "read") return facts;
  const inputsHash = head.metadata.annotations?.[ANNOTATION.inputsHash];
  return { ...facts, packed, bytes: packed.length, checksum, inputsHash };
}

/** The state file itself. The manager never needs it. */
export async function stateFileOf({ packed }: ReadableState): Promise<Buffer> {
  return (await decompress(packed)) as Buffer;
}

/** A complete set is the newest state, unless someone who does not know about staging has written since. */
async function newerInStaging(staging: SecretChain, main: StateContent): Promise<ReadableState | undefined> {
  const { [CHECKSUM_ANNOTATION]: checksum, [REPLACES_ANNOTATION]: replaces } =
    staging.parts[0]?.metadata.annotations ?? {};
  if (!checksum || checksum !== staging.checksum) return undefined;
  if (main.is === "read" && main.checksum !== checksum && main.checksum !== replaces) return undefined;
  const content = await decodeChain(staging);
  return content.is === "read" ? content : undefined;
}

/**
 * Reads an object's state. Reading by name stops at a gap, so a caller that can list passes the names of all the
 * state's Secrets, and parts beyond a gap are found too.
 */
export async function readState(kube: Kube, ref: WorkspaceRef, listed: string[] = []): Promise<StoredState> {
  const { namespace } = ref;
  // Staging first: it is removed last, so a write that finishes meanwhile cannot leave both reads incomplete.
  const staging = await readChain(kube, namespace, stagingName(ref));
  const chain = await readChain(kube, namespace, stateName(ref));
  const { parts } = chain;
  const strays = await readPartsFrom(kube, namespace, stateName(ref), Math.max(1, parts.length));
  for (const name of listed) {
    if (
      !name.startsWith(`${stateName(ref)}-part-`) ||
      [...parts, ...strays].some(({ metadata }) => metadata.name === name)
    )
      continue;
    const stray = await kube.get(secrets, { namespace, name });
    if (stray) strays.push(stray);
  }
  const main = await decodeChain(chain);
  const staged = await newerInStaging(staging, main);
  if (staged) return { content: staged, parts, strays, staging: "newest" };

  const rest = { parts, strays, staging: staging.parts.length > 0 ? "obsolete" : "none" } as const;
  // A terminating part is one that Terraform's kubernetes backend has deleted, and that only our finalizer keeps.
  const stray = strays.find(({ metadata }) => !metadata.deletionTimestamp || main.is === "missing");
  if (!stray || (main.is !== "read" && main.is !== "missing")) return { content: main, ...rest };
  const why = main.is === "missing" ? "lacks its first Secret" : `has the stray part ${stray.metadata.name}`;
  return { content: { is: "inconsistent", why }, ...rest };
}
