import { z } from "zod";
import { parseExact } from "../encoding/json.ts";
import { compareText } from "../encoding/text.ts";
import { parseState } from "./codec.ts";
import { instanceAddress, listedAddress, resourceAddress } from "./instances.ts";

/** Where the generated root calls the module. */
const ROLE_MODULE = "module.role";

const instance = z.looseObject({
  index_key: z.union([z.string(), z.number()]).optional(),
  deposed: z.string().optional(),
  status: z.string().optional(),
  attributes: z.record(z.string(), z.unknown()).nullish(),
  dependencies: z.array(z.string()).nullish(),
  /** OpenTofu's, for a provider with for_each. */
  provider: z.string().optional(),
});

const resource = z.looseObject({
  module: z.string().optional(),
  mode: z.string(),
  type: z.string(),
  name: z.string(),
  provider: z.string().optional(),
  instances: z
    .array(instance)
    .nullish()
    .transform((all) => all ?? []),
});

const stateFile = z.looseObject({
  lineage: z.string(),
  serial: z.int(),
  outputs: z
    .record(z.string(), z.looseObject({ value: z.unknown().optional() }))
    .nullish()
    .transform((all) => all ?? {}),
  resources: z
    .array(resource)
    .nullish()
    .transform((all) => all ?? []),
});

export type StateFile = z.infer<typeof stateFile>;
type Resource = z.infer<typeof resource>;
type Instance = z.infer<typeof instance>;

/** Keeps every field, also those that it does not know. */
export function decodeState(raw: Buffer, what: string): StateFile {
  const facts = parseState(raw);
  if (facts.is !== "read") throw new Error(`${what} ${facts.why}`);
  const { data, error } = stateFile.safeParse(parseExact(raw.toString()));
  if (!data) throw new Error(`${what} has an invalid field ${error.issues[0]?.path.join(".")}`);
  return data;
}

/** What exists, by address. Data sources are left out. */
export function instancesOf({ resources }: StateFile): (Instance & { address: string })[] {
  return resources
    .filter(({ mode }) => mode !== "data")
    .flatMap((of) => of.instances.map((one) => ({ ...one, address: listedAddress(of, one) })))
    .sort((a, b) => compareText(a.address, b.address));
}

/** Undefined if nothing has the address, which may leave out `module.role.` and the index. */
export function withoutAddress(state: StateFile, address: string): StateFile | undefined {
  for (const full of [address, `${ROLE_MODULE}.${address}`]) {
    const hit = (of: Resource, one: Instance): boolean =>
      [resourceAddress(of), instanceAddress(of, one), listedAddress(of, one)].includes(full);
    if (!state.resources.some((of) => of.instances.some((one) => hit(of, one)))) continue;
    const resources = state.resources.map((of) => ({ ...of, instances: of.instances.filter((one) => !hit(of, one)) }));
    return { ...state, resources: resources.filter(({ instances }) => instances.length > 0) };
  }
  return undefined;
}

/** The address as it is once the module at `from` is the role module. Undefined for one outside that module. */
function rebase(address: string, from: string): string | undefined {
  if (address === from) return ROLE_MODULE;
  if (!from) return `${ROLE_MODULE}.${address}`;
  return address.startsWith(`${from}.`) ? ROLE_MODULE + address.slice(from.length) : undefined;
}

/**
 * A state in which the module at `from`, or the root, is the one that the generated root calls. A state whose
 * resources are all there already, as in one that was pulled, keeps its addresses.
 */
export function adoptState(
  state: StateFile,
  roleOutputs: string[],
  from?: string,
): { state: StateFile; left: number; moved: boolean } {
  const inside = (module: string): Resource[] => state.resources.filter((of) => rebase(of.module ?? "", module));
  const source = from ?? (inside(ROLE_MODULE).length === state.resources.length ? ROLE_MODULE : "");
  const kept = inside(source);
  if (from && kept.length === 0)
    throw new Error(`the state has no resource in ${from}; see what terraform state list prints`);
  // Dependencies and providers name a module without its instance keys.
  const unkeyed = source.replace(/\[("(\\.|[^"\\])*"|\d+)\]/g, "");
  // The root has no aliases. Whether the module configures a default provider itself, only the runner can see.
  const provider = (address?: string): string | undefined =>
    address && !/^provider\["[^"]+"\]$/.test(address)
      ? (rebase(address, unkeyed) ?? address.replace(/^.*(provider\["[^"]+"\]).*$/, "$1"))
      : address;
  const resources = kept.map((of) => ({
    ...of,
    module: rebase(of.module ?? "", source),
    provider: provider(of.provider),
    instances: of.instances.map((one) => ({
      ...one,
      provider: provider(one.provider),
      dependencies: one.dependencies?.flatMap((address) => rebase(address, unkeyed) ?? []),
    })),
  }));
  const outputs = Object.entries(from && from !== ROLE_MODULE ? {} : state.outputs).filter(([name]) =>
    roleOutputs.includes(name),
  );
  const adopted = {
    ...state,
    resources,
    outputs: Object.fromEntries(outputs.map(([name, output]) => [name, { ...output, sensitive: true }])),
    check_results: undefined,
  };
  return {
    state: adopted,
    left: instancesOf(state).length - instancesOf(adopted).length,
    moved: source !== ROLE_MODULE,
  };
}
