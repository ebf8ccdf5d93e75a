/** Passes a stream on, and fails with the given error as soon as it has yielded more than `maxBytes`. */
export async function* limitBytes<T extends Uint8Array>(
  chunks: AsyncIterable<T> | null,
  maxBytes: number,
  tooLarge: () => Error,
): AsyncGenerator<T> {
  let bytes = 0;
  for await (const chunk of chunks ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge();
    yield chunk;
  }
}

/** Reads a whole stream as UTF-8, within the same limit. */
export async function readLimited(...limited: Parameters<typeof limitBytes>): Promise<string> {
  return Buffer.concat(await Array.fromAsync(limitBytes(...limited))).toString();
}
