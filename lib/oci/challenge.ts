export interface Challenge {
  scheme: "bearer" | "basic";
  parameters: Map<string, string>;
}

/** A scheme, or a parameter of the scheme before it. */
const ITEM = /([\w.~+-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

/** The supported challenges in a WWW-Authenticate header, Bearer before Basic. */
export function challengesIn(header: string): Challenge[] {
  const offered: { scheme: string; parameters: Challenge["parameters"] }[] = [];
  for (const [, name = "", quoted, plain] of header.matchAll(ITEM)) {
    const value = quoted?.replace(/\\(.)/g, "$1") ?? plain;
    if (value === undefined) offered.push({ scheme: name.toLowerCase(), parameters: new Map() });
    else offered.at(-1)?.parameters.set(name.toLowerCase(), value);
  }
  return (["bearer", "basic"] as const).flatMap((scheme) => {
    const found = offered.find((one) => one.scheme === scheme);
    return found ? [{ scheme, parameters: found.parameters }] : [];
  });
}
