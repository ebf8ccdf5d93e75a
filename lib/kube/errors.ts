/** The API server answered, and refused. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    /** The message in the server's response. */
    readonly detail: string,
    step: string,
  ) {
    super(`${step}: ${detail} (${code})`);
  }
}

/** No response arrived. */
export class Unreachable extends Error {
  constructor(
    readonly detail: string,
    step: string,
    cause: unknown,
  ) {
    super(`${step}: ${detail}`, { cause });
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** For `.catch`: turns the given refusals into `undefined`. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Puts what was being done before the message of any failure. */
export function withErrorPrefix<T>(prefix: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new Error(`${prefix}: ${messageOf(cause)}`, { cause });
  }
}
