import { DIGEST } from "../../api/contract.ts";

const AT_DIGEST = new RegExp(`@(${DIGEST})$`);
export const WHOLE_DIGEST = new RegExp(`^(${DIGEST})$`);

interface ImageReference {
  repository: string;
  tag?: string;
  digest?: string;
}

export function parseImage(reference: string): ImageReference {
  const named = reference.replace(AT_DIGEST, "");
  const colon = named.lastIndexOf(":");
  const tagged = colon > named.lastIndexOf("/");
  return {
    repository: tagged ? named.slice(0, colon) : named,
    tag: tagged ? named.slice(colon + 1) : undefined,
    digest: AT_DIGEST.exec(reference)?.[1],
  };
}

export function atDigest(reference: string, digest: string | undefined): string {
  return digest ? `${parseImage(reference).repository}@${digest}` : reference;
}

const shortest = (repository: string): string => repository.replace(/^((index\.)?docker\.io\/)?(library\/)?/, "");

/**
 * The digest under which a reference can be pulled again, from a pod's imageID.
 * An image loaded straight onto a node has a bare ID or a made-up repository, which no registry serves.
 */
export function digestOf(reference: string, imageID = ""): string | undefined {
  const wanted = parseImage(reference);
  const ran = parseImage(imageID.replace(/^[a-z-]+:\/\//, ""));
  return wanted.digest ?? (shortest(ran.repository) === shortest(wanted.repository) ? ran.digest : undefined);
}
