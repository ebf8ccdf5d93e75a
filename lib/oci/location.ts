import { parseImage } from "../workspace/inputs/image.ts";

export const DOCKER_HUB = "docker.io";

export interface ImageLocation {
  /** The registry as a reference names it, with its port. */
  host: string;
  repository: string;
  /** A digest, or else a tag. */
  version: string;
}

export function canonicalHost(host: string): string {
  return /^(index\.|registry-1\.)docker\.io$/.test(host) ? DOCKER_HUB : host.toLowerCase();
}

/** As a container runtime does: a first segment is a registry only if it looks like a host. */
export function locateImage(image: string): ImageLocation {
  const { repository: name, tag = "latest", digest } = parseImage(image);
  const [first = "", ...rest] = name.split("/");
  const hosted = rest.length > 0 && (/[.:A-Z]/.test(first) || first === "localhost");
  const host = hosted ? canonicalHost(first) : DOCKER_HUB;
  const path = hosted ? rest.join("/") : name;
  return {
    host,
    repository: host === DOCKER_HUB && !path.includes("/") ? `library/${path}` : path,
    version: digest ?? tag,
  };
}

const HOST = /^([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[a-f0-9:]+\])(:\d{1,5})?$/;
const PATH_SEGMENT = /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/;

export function isReference(image: string): boolean {
  const { host, repository } = locateImage(image);
  return (
    HOST.test(host) &&
    URL.canParse(`https://${host}`) &&
    repository.split("/").every((segment) => PATH_SEGMENT.test(segment)) &&
    /^\w[\w.-]{0,127}$/.test(parseImage(image).tag ?? "latest")
  );
}

/** Whether a new image can be given this name. Its digest is not the caller's to choose. */
export function isTag(image: string): boolean {
  return isReference(image) && !parseImage(image).digest;
}
