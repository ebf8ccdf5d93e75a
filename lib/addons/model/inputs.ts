import { createHash } from "node:crypto";
import type { ApplySpec } from "../../api/addons.ts";
import { canonicalJson, fingerprint } from "../../encoding/json.ts";
import type { ResolvedImage } from "./images.ts";
import type { YamlSource } from "./sources.ts";
import type { ClusterValues } from "./values.ts";
import { placeholdersIn, usedValues } from "./values.ts";
/** All that an apply depends on. */
export interface AddonInputs {
  name: string;
  spec: ApplySpec;
  images: ResolvedImage[];
  sources?: YamlSource[];
  /** Set if the spec asks for substitution. */
  values?: ClusterValues;
}

/** What all the add-ons of a set read from the same objects. */
export type SharedInputs = Pick<AddonInputs, "images" | "sources">;

function hashedParts({ images, sources = [] }: SharedInputs): { images: unknown[]; sources?: string[] } {
  const digests = sources.flatMap(({ files }) => files.map(({ digest }) => digest));
  return {
    images: images.map(({ selector, matchExact = false, image }) => [selector, matchExact, image]),
    sources: digests.length > 0 ? digests : undefined,
  };
}

/** The names of the placeholders in the manifests and the commands. */
export function placeholdersOf({ spec, sources = [] }: Pick<AddonInputs, "spec" | "sources">): string[] {
  const commands = [spec.applyCmd, spec.deleteCmd].flatMap((command) => [command?.args ?? [], command?.env ?? []]);
  return [
    ...[spec.yaml ?? "", ...commands.flat()].flatMap(placeholdersIn),
    ...sources.flatMap(({ files }) => files.flatMap(({ placeholders }) => placeholders)),
  ];
}

/** Stored, so it must not change between releases. */
export function addonInputHash(inputs: Omit<AddonInputs, "name">): string {
  const values = inputs.values && usedValues(placeholdersOf(inputs), inputs.values);
  return createHash("sha256")
    .update(canonicalJson({ spec: inputs.spec, ...hashedParts(inputs), values }))
    .digest("base64");
}

/** Stored too. It lets a set choose which of its add-ons may take up a new source or image. */
export function revisionOf(inputs: SharedInputs): string {
  return fingerprint(hashedParts(inputs));
}
