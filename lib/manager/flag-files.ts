import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { isReservedEnv } from "../api/contract.ts";
import { type JobPolicy, jobPolicy } from "../api/schemas/jobs.ts";
import { withErrorPrefix } from "../kube/errors.ts";
import { parseYaml } from "../kube/manifests.ts";

/** The path of the first field that the schema dropped. */
function unknownField(given: unknown, kept: unknown): string | undefined {
  if (typeof given !== "object" || given === null) return undefined;
  for (const [key, value] of Object.entries(given)) {
    if (!Object.hasOwn(kept as object, key)) return key;
    const inner = unknownField(value, Reflect.get(kept as object, key));
    if (inner) return `${key}.${inner}`;
  }
  return undefined;
}

/** Holds the file to the rules that admission holds an object's `jobs` to. */
export function readJobDefaults(path: string): JobPolicy {
  return withErrorPrefix(`--job-defaults ${path}`, () => {
    const [given = {}, ...more] = parseYaml(readFileSync(path));
    if (more.length > 0) throw new Error("it must hold one document");
    const { data, error } = jobPolicy.safeParse(given);
    if (!data) throw new Error(`${error.issues[0]?.path.join(".") || "the document"}: ${error.issues[0]?.message}`);
    const unknown = unknownField(given, data);
    if (unknown) throw new Error(`${unknown} is not a field of spec.jobs`);
    const steering = data.env?.find(({ name }) => isReservedEnv(name));
    if (steering) throw new Error(`env may not set ${steering.name}`);
    const { privileged, allowPrivilegeEscalation, capabilities } = data.securityContext ?? {};
    if (privileged || allowPrivilegeEscalation || capabilities?.add?.length)
      throw new Error("securityContext may not add privileges");
    return data;
  });
}

export function readCaBundle(path: string): string {
  return withErrorPrefix(`--ca-bundle ${path}`, () => {
    const blocks = readFileSync(path, "utf8").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
    if (!blocks) throw new Error("it holds no PEM certificate");
    return blocks.map((block) => new X509Certificate(block).toString()).join("");
  });
}
