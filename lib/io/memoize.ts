/**
 * Remembers up to `size` results of a pure function, and then starts over, so that its memory does not grow with a
 * fleet. Callers share a result, and must not change it.
 */
export function memoize<A, R>(
  size: number,
  compute: (argument: A) => R,
  keyOf?: (argument: A) => string,
): (argument: A) => R {
  const results = new Map<A | string, R>();
  return (argument) => {
    const key = keyOf ? keyOf(argument) : argument;
    const known = results.get(key);
    if (known !== undefined || results.has(key)) return known as R;
    const result = compute(argument);
    if (results.size >= size) results.clear();
    results.set(key, result);
    return result;
  };
}
