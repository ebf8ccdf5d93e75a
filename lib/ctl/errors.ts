import { ApiError, hasCode, messageOf, Unreachable } from "../kube/errors.ts";

/** The API server's message, without the request that failed. */
export function apiMessageOf(error: unknown): string {
  if (!(error instanceof ApiError)) return messageOf(error);
  return error.detail.replace(/^.*ValidatingAdmissionPolicy .* denied request: /, "");
}

/** Gives a failed request a message that says what to do about it. */
export function withNextStep(error: unknown, server: string): unknown {
  const say = (message: string): Error => new Error(message, { cause: error });
  if (error instanceof Unreachable)
    return say(
      `cannot reach the API server at ${server} (${error.detail}); check the kubeconfig and that the cluster is up`,
    );
  if (hasCode(error, 401)) return say(`the API server at ${server} does not accept your credentials; log in again`);
  if (hasCode(error, 403) && /cannot \w+ (resource|path)/.test(error.detail))
    return say(`${error.detail}; ask an administrator for that permission`);
  if (hasCode(error, 404) && /^404|could not find the requested resource/.test(error.detail))
    return say(`${server} lacks the CRDs of CAPTF or Cluster API; check the context, or run: captf ctl doctor`);
  return error instanceof ApiError ? say(apiMessageOf(error)) : error;
}

/** Rewords a file system error, without the system call and the path. */
export function fileError(doing: string, error: unknown): unknown {
  const cause = /^E[A-Z]+: ([^,]+)/.exec(messageOf(error))?.[1];
  return cause ? new Error(`cannot ${doing}: ${cause}`, { cause: error }) : error;
}

export function missingPermission({ detail }: ApiError): string | undefined {
  const [, verb, resource] = /cannot (\w+) resource "([^"]+)"/.exec(detail) ?? [];
  return verb && `you may not ${verb} ${resource}`;
}

/** For an optional read: a 403 is noted in `unseen`, and gives undefined. */
export function unlessForbidden(unseen: string[], what: string): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, 403)) throw error;
    unseen.push(`${what}: ${missingPermission(error) ?? error.detail}.`);
    return undefined;
  };
}

/** The command is not for this object. Under a selector, the object is skipped. */
export class NotApplicable extends Error {}
