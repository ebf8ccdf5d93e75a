import { isTag } from "../lib/oci/location.ts";
import type { Flag } from "./flags.ts";

export function imageTag(description: string): Flag<string> {
  const read = (given: string): string | undefined => (isTag(given) ? given : undefined);
  return {
    type: "string",
    description,
    valueHint: "REF",
    read,
    expected: "a name in lower case such as registry.example/team/name:v1",
  };
}
