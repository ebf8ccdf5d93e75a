import type { RuntimeName } from "../../api/contract.ts";
import { CLUSTER_OUTPUTS, META_ARGUMENTS } from "../../api/contract.ts";
import { type Attribute, attributesIn, type Block, type SourceLocation } from "../../hcl/block.ts";
import { type Configuration, loadConfiguration } from "../../hcl/load.ts";
import { acceptsValue, parseType } from "../../hcl/types.ts";
import { adapterOfRole } from "../../kinds/index.ts";
import { variableNameError } from "../../workspace/inputs/variables.ts";
import { type ContractInput, inputsOf } from "../inputs.ts";
import { readAsManager } from "../outputs.ts";
import { sampleSourcesOf } from "../sample-objects.ts";
import { type LintFinding, lintFinding } from "./findings.ts";

interface Module extends Configuration {
  role: string;
  runtime: RuntimeName;
  inputs: ContractInput[];
}

type Rule = (module: Module) => Iterable<LintFinding>;

const TAGS = "captf_tags";
/** Enough to provision an object of any role. An output is required if that fails without it. */
const MINIMAL_OUTPUTS = { health: { state: "running", healthy: true }, provider_id: "id", provider_id_list: [] };

const blocksOf = ({ blocks }: Module, ...types: string[]): Block[] => blocks.filter(({ type }) => types.includes(type));

function declared(module: Module, type: "variable" | "output", name: string): Block | undefined {
  return blocksOf(module, type).find(({ labels }) => labels[0] === name);
}

/** Where a missing block would go: the file that has the most of its kind. */
function suggestedLocation(module: Module, type: "variable" | "output"): SourceLocation {
  const byFile = [...Map.groupBy(blocksOf(module, type), ({ place }) => place.file)];
  return { file: byFile.sort(([, a], [, b]) => b.length - a.length)[0]?.[0] ?? module.read[0] ?? "", line: 1 };
}

/** The runtimes convert "true" and "false". */
const isLiterally = (attribute: Attribute | undefined, value: boolean): boolean =>
  String(attribute?.literal?.value) === String(value);

function* inputFindings(
  { name, type, samples, sensitive }: ContractInput,
  { attributes, place }: Block,
): Iterable<LintFinding> {
  const [given, nullable] = [attributes.get("type"), attributes.get("nullable")];
  const parsed = given && parseType(given.source);
  if (given && !parsed) yield lintFinding("input-type", given.place, `The type of ${name} is not valid. Use ${type}.`);
  if (parsed && name !== CLUSTER_OUTPUTS && !samples.every((sample) => acceptsValue(parsed, sample)))
    yield lintFinding("input-type", given.place, `The type of ${name} does not accept what CAPTF sends. Use ${type}.`);
  if (isLiterally(nullable, false) && samples.includes(null) && !attributes.has("default"))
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
  for (const input of module.inputs) {
    const block = declared(module, "variable", input.name);
    const advice = `The input ${input.name} is not declared. Add: variable "${input.name}" { type = ${input.type} }`;
    yield* block
      ? inputFindings(input, block)
      : [lintFinding("input-missing", suggestedLocation(module, "variable"), advice)];
  }
}

function* reservedNames(module: Module): Iterable<LintFinding> {
  for (const { labels, attributes, place } of blocksOf(module, "variable")) {
    const [name = ""] = labels;
    const fault = variableNameError(adapterOfRole(module.role), name);
    if (!fault || module.inputs.some((input) => input.name === name)) continue;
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
  for (const name of role.outputs) {
    const block = declared(module, "output", name);
    const value = block?.attributes.get("value");
    if (block && !value?.literal) continue;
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

function* backends(module: Module): Iterable<LintFinding> {
  for (const { type, place } of blocksOf(module, "terraform").flatMap(({ blocks }) => blocks)) {
    if (type === "backend" || type === "cloud")
      yield lintFinding("backend", place, `This ${type} block is ignored, since CAPTF keeps the state. Remove it.`);
  }
}

function* imports(module: Module): Iterable<LintFinding> {
  if (module.runtime !== "tofu") return;
  for (const { place } of blocksOf(module, "import"))
    yield lintFinding(
      "import-block",
      place,
      "OpenTofu imports only in a root module. Use captf ctl state push instead.",
    );
}

function* variableFiles({ names }: Module): Iterable<LintFinding> {
  for (const file of names.filter((name) => /^(terraform|.*\.auto)\.tfvars(\.json)?$/.test(name)))
    yield lintFinding(
      "tfvars-ignored",
      { file, line: 1 },
      "Only a root module reads this. Use defaults or spec.variables.",
    );
}

function* unusedTags(module: Module): Iterable<LintFinding> {
  const tags = declared(module, "variable", TAGS);
  if (!tags || blocksOf(module, "resource", "module").length === 0) return;
  const locals = new Map(blocksOf(module, "locals").flatMap(({ attributes }) => [...attributes]));
  const users = blocksOf(module, "resource", "module", "provider", "data").flatMap(attributesIn);
  const reached = new Set(users.flatMap(({ references }) => references));
  // A set's iterator also visits what is added on the way.
  for (const reference of reached)
    for (const next of locals.get(reference.replace(/^local\./, ""))?.references ?? []) reached.add(next);
  if (!reached.has(`var.${TAGS}`))
    yield lintFinding(
      "tags-unused",
      tags.place,
      `No resource gets ${TAGS}, so a resource that is missing from the state could not be found.`,
    );
}

function* unmasked({ blocks, inputs }: Module): Iterable<LintFinding> {
  for (const { place, unmasked } of blocks.flatMap(attributesIn)) {
    for (const { name } of inputs.filter(({ name, sensitive }) => sensitive && unmasked.includes(name)))
      yield lintFinding("bootstrap-unmasked", place, `nonsensitive() lets the runtime print ${name}. Remove it.`);
  }
}

const RULES: Rule[] = [inputs, reservedNames, outputs, backends, imports, variableFiles, unusedTags, unmasked];

/** Files are named relative to the directory. A module that does not load gets only its syntax errors. */
export function lintDirectory(directory: string, role: string, runtime: RuntimeName): LintFinding[] {
  const configuration = loadConfiguration(directory, runtime);
  const { read, errors } = configuration;
  if (read.length === 0)
    return [lintFinding("module-missing", { file: "" }, `There is no file here that ${runtime} reads.`)];
  if (errors.length > 0) return errors.map(({ place, message }) => lintFinding("syntax", place, message));
  const module = { ...configuration, role, runtime, inputs: inputsOf(role) };
  return RULES.flatMap((rule) => [...rule(module)]);
}
