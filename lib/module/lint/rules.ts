import type { RuntimeName } from "../../api/contract.ts";
import { CLUSTER_OUTPUTS, META_ARGUMENTS } from "../../api/contract.ts";
import type { Layout } from "../../api/layout.ts";
import { AUTO_VALUES_FILE } from "../../api/layout.ts";
import { type Block, isLiterally, type SourceLocation } from "../../hcl/block.ts";
import { namesSetIn } from "../../hcl/root.ts";
import { acceptsValue, parseType } from "../../hcl/types.ts";
import { adapterOfRole } from "../../kinds/index.ts";
import { variableNameError } from "../../workspace/inputs/variables.ts";
import { type ContractInput, expectedDeclarations, inputsOf } from "../inputs.ts";
import { readAsManager } from "../outputs.ts";
import { sampleSourcesOf } from "../sample-objects.ts";
import type { ModuleTree } from "./children.ts";
import { loadModuleTree } from "./children.ts";
import { type LintFinding, lintFinding } from "./findings.ts";
import { reachesResource, unmaskings } from "./flow.ts";

interface Module {
  top: ModuleTree;
  /** The top module and its children. */
  all: ModuleTree[];
  layout: Layout;
  /** The variables that a root module's own files set, whose values stay when an input is null. */
  preset: string[];
  role: string;
  runtime: RuntimeName;
  inputs: ContractInput[];
}

type Rule = (module: Module) => Iterable<LintFinding>;

const TAGS = "captf_tags";
/** Enough to provision an object of any role. An output is required if that fails without it. */
const MINIMAL_OUTPUTS = {
  health: { state: "running", healthy: true },
  provider_id: "id",
  provider_id_list: [],
  control_plane_endpoint: { host: "example.test", port: 443 },
  kubernetes_version: "1.34",
  kubeconfig: JSON.stringify({
    "current-context": "a",
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    clusters: [{ name: "a", cluster: { server: "https://example.test" } }],
    users: [{ name: "a", user: { token: "token" } }],
  }),
};
const KUBECONFIG = "kubeconfig";

const blocksOf = ({ top }: Module, ...types: string[]): Block[] =>
  top.blocks.filter(({ type }) => types.includes(type));

function declared(module: Module, type: "variable" | "output", name: string): Block | undefined {
  return blocksOf(module, type).find(({ labels }) => labels[0] === name);
}

/** Where a missing block would go: the file that has the most of its kind. */
function suggestedLocation(module: Module, type: "variable" | "output"): SourceLocation {
  const byFile = [...Map.groupBy(blocksOf(module, type), ({ place }) => place.file)];
  return { file: byFile.sort(([, a], [, b]) => b.length - a.length)[0]?.[0] ?? module.top.read[0] ?? "", line: 1 };
}

function* inputFindings(
  { name, type, samples, sensitive }: ContractInput,
  { attributes, place }: Block,
  preset: string[],
): Iterable<LintFinding> {
  const [given, nullable] = [attributes.get("type"), attributes.get("nullable")];
  const parsed = given && parseType(given.source);
  if (given && !parsed) yield lintFinding("input-type", given.place, `The type of ${name} is not valid. Use ${type}.`);
  if (parsed && name !== CLUSTER_OUTPUTS && !samples.every((sample) => acceptsValue(parsed, sample)))
    yield lintFinding("input-type", given.place, `The type of ${name} does not accept what CAPTF sends. Use ${type}.`);
  if (isLiterally(nullable, false) && samples.includes(null) && !attributes.has("default") && !preset.includes(name))
    yield lintFinding(
      "input-nullable",
      nullable?.place,
      `${name} can be null. Remove nullable = false, or add a default.`,
    );
  if (sensitive && !isLiterally(attributes.get("sensitive"), true))
    yield lintFinding(
      "bootstrap-not-sensitive",
      place,
      `${name} holds the cluster's credentials. Add sensitive = true.`,
    );
}

function* inputs(module: Module): Iterable<LintFinding> {
  const expected = expectedDeclarations(module.role, module.layout).inputs;
  for (const input of module.inputs) {
    const block = declared(module, "variable", input.name);
    if (!block && !expected.includes(input.name)) continue;
    const advice = `The input ${input.name} is not declared. Add: variable "${input.name}" { type = ${input.type} }`;
    yield* block
      ? inputFindings(input, block, module.preset)
      : [lintFinding("input-missing", suggestedLocation(module, "variable"), advice)];
  }
}

function* reservedNames(module: Module): Iterable<LintFinding> {
  for (const { labels, attributes, place } of blocksOf(module, "variable")) {
    const [name = ""] = labels;
    const fault = variableNameError(adapterOfRole(module.role), name);
    if (!fault || module.inputs.some((input) => input.name === name)) continue;
    // One module may serve as the cluster and as a member, and only a member gets this input.
    if (name === CLUSTER_OUTPUTS && attributes.has("default")) continue;
    // The runtimes refuse the name of a meta-argument even with a default.
    yield attributes.has("default") && !META_ARGUMENTS.includes(name)
      ? lintFinding(
          "name-unsettable",
          place,
          `The variable ${name} can only keep its default, since its name ${fault}.`,
        )
      : lintFinding(
          "name-reserved",
          place,
          `The variable ${name} is not an input of a ${module.role}, and its name ${fault}.`,
        );
  }
}

function* outputs(module: Module): Iterable<LintFinding> {
  const role = adapterOfRole(module.role);
  const sources = sampleSourcesOf({ name: "name", clusterName: "name" });
  const expected = expectedDeclarations(module.role, module.layout).outputs;
  for (const name of role.outputs) {
    const block = declared(module, "output", name);
    const value = block?.attributes.get("value");
    if (block ? !value?.literal : !expected.includes(name)) continue;
    const { provisioned, validity } = readAsManager(role, sources, {
      ...MINIMAL_OUTPUTS,
      [name]: value?.literal?.value,
    });
    const home = suggestedLocation(module, "output");
    if (block && validity.status !== "True") yield lintFinding("output-invalid", value?.place, validity.message);
    if (block) continue;
    yield provisioned
      ? lintFinding(
          "output-undeclared",
          home,
          `The output ${name} reads as null. If you mean that, give it value = null.`,
        )
      : lintFinding(
          "output-missing",
          home,
          `The output ${name} is not declared, so no ${module.role} would be provisioned.`,
        );
  }
}

function* exposedKubeconfig(module: Module): Iterable<LintFinding> {
  const block = adapterOfRole(module.role).outputs.includes(KUBECONFIG) && declared(module, "output", KUBECONFIG);
  if (block && !isLiterally(block.attributes.get("sensitive"), true))
    yield lintFinding(
      "output-not-sensitive",
      block.place,
      `${KUBECONFIG} holds the cluster's credentials. Add sensitive = true.`,
    );
}

/** Checks only the top module, since a child's backend is ignored on a workstation too. */
function* backends(module: Module): Iterable<LintFinding> {
  if (module.layout === "root") return;
  for (const { type, place } of blocksOf(module, "terraform").flatMap(({ blocks }) => blocks)) {
    if (type === "backend" || type === "cloud")
      yield lintFinding("backend", place, `This ${type} block is ignored, since CAPTF keeps the state. Remove it.`);
  }
}

function* imports({ top, all, layout, runtime }: Module): Iterable<LintFinding> {
  if (runtime !== "tofu") return;
  for (const module of all.filter((one) => one !== top || layout !== "root")) {
    const advice = module === top ? "Use --layout root, or captf ctl state push." : "Move this block there.";
    for (const { place } of module.blocks.filter(({ type }) => type === "import"))
      yield lintFinding("import-block", place, `OpenTofu imports only in a root module. ${advice}`);
  }
}

function* variableFiles({ top: { names }, layout }: Module): Iterable<LintFinding> {
  if (layout === "root") return;
  for (const file of names.filter((name) => AUTO_VALUES_FILE.test(name)))
    yield lintFinding(
      "tfvars-ignored",
      { file, line: 1 },
      "Only a root module reads this. Use defaults or spec.variables.",
    );
}

function* unusedTags(module: Module): Iterable<LintFinding> {
  const tags = declared(module, "variable", TAGS);
  if (!tags || blocksOf(module, "resource", "module").length === 0) return;
  if (!reachesResource(module.top, TAGS))
    yield lintFinding(
      "tags-unused",
      tags.place,
      `No resource gets ${TAGS}, so a resource that is missing from the state could not be found.`,
    );
}

function* unmasked({ top, inputs }: Module): Iterable<LintFinding> {
  for (const { name } of inputs.filter(({ sensitive }) => sensitive))
    for (const place of unmaskings(top, name))
      yield lintFinding("bootstrap-unmasked", place, `nonsensitive() lets the runtime print ${name}. Remove it.`);
}

const RULES: Rule[] = [
  inputs,
  reservedNames,
  outputs,
  exposedKubeconfig,
  backends,
  imports,
  variableFiles,
  unusedTags,
  unmasked,
];

/** Files are named relative to the directory. A module that does not load gets only its syntax errors. */
export function lintDirectory(
  directory: string,
  role: string,
  runtime: RuntimeName,
  layout: Layout = "generated",
): LintFinding[] {
  const { top, all, findings } = loadModuleTree(directory, runtime);
  if (top.read.length === 0)
    return [lintFinding("module-missing", { file: "" }, `There is no file here that ${runtime} reads.`)];
  if (top.errors.length > 0) return findings;
  const files = layout === "root" ? top.names.filter((name) => AUTO_VALUES_FILE.test(name)) : [];
  const preset = files.flatMap((file) => namesSetIn(directory, file) ?? []);
  const module = { top, all, preset, role, runtime, layout, inputs: inputsOf(role) };
  return [...findings, ...RULES.flatMap((rule) => [...rule(module)])];
}
