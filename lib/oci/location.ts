import { parseImage } from "../core/image.ts";

export const DOCKER_HUB = "docker.io";

export interface Location {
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
export function locate(image: string): Location {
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
