import { z } from "zod";
import type { TerraformObject, TerraformPolicy } from "../../api/kinds.ts";
import { terraformPolicies } from "../../api/kinds.ts";
import { clusterKind } from "../../api/schemas/cluster.ts";
import { freeForm, objectName, stringMap } from "../../api/schemas/fields.ts";
import type { PolicyVerdict } from "../../api/schemas/policy.ts";
import { policySpec } from "../../api/schemas/policy.ts";
import { firstDifference, isObject, parseOrUndefined } from "../../encoding/json.ts";
import { findAdapter } from "../../kinds/index.ts";
import { withErrorPrefix } from "../../kube/errors.ts";
import { valueAt } from "../../kube/managed-fields.ts";
import { parseYaml } from "../../kube/manifests.ts";
import { policyErrors } from "../../policy/validate.ts";
import { verdictsOn } from "../../runner/policy.ts";
import type { Style } from "../../term/layout.ts";
import { counted, paragraphs } from "../../term/layout.ts";
import type { Plan } from "../../workspace/plan/changes.ts";
import { changesNothing, planJson } from "../../workspace/plan/changes.ts";
import { MAX_OBJECT_RULES } from "../../workspace/policy/limits.ts";
import type { PolicySubject } from "../../workspace/policy/select.ts";
import { runPolicyFor } from "../../workspace/policy/select.ts";
import { jsonTextOf, readInput } from "../input.ts";
import type { Printer } from "../print.ts";
import { show } from "../print.ts";
import { verdictLines } from "../views/verdicts.ts";

export const MAX_TEST_FILE_BYTES = 256 * 1024 * 1024;

const EXIT_CODES = { Allow: 0, Warn: 0, Error: 1, RequireApproval: 3, Deny: 4 };

interface PolicyTestReport {
  result: keyof typeof EXIT_CODES;
  /** How many rules were evaluated. A plan that changes nothing is not checked. */
  rules: number;
  verdicts: PolicyVerdict[];
}

const policyManifest = z.object({ metadata: z.object({ name: objectName }), spec: policySpec });

const objectManifest = z.object({
  kind: z.string(),
  metadata: z.object({
    name: z.string(),
    namespace: z.string().default("default"),
    labels: stringMap.optional(),
    annotations: stringMap.optional(),
  }),
  spec: freeForm.default({}),
});

async function parseFile<T>(file: string, parse: (content: Buffer) => T): Promise<T> {
  const content = await readInput(file, MAX_TEST_FILE_BYTES);
  return withErrorPrefix(file, () => parse(content));
}

function parsed<T>(schema: z.ZodType<T>, document: unknown): T {
  const { data, error } = schema.safeParse(document);
  if (!error) return data;
  throw new Error(`${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
}

function parsePolicy(document: unknown): TerraformPolicy {
  const policy = parsed(policyManifest, document);
  // The schema drops what it does not know, and a misspelt field would go unnoticed.
  const unknown = firstDifference(policy.spec, valueAt(document, ["spec"]), "spec");
  if (unknown) throw new Error(`${unknown} is not a field of a TerraformPolicy`);
  const names = (policy.spec.rules ?? []).map(({ name }) => name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw new Error(`two rules have the name ${twice}`);
  const errors = policyErrors(policy);
  if (errors.length > 0) throw new Error(errors.join(" "));
  return policy;
}

function parsePolicies(content: Buffer): TerraformPolicy[] {
  const documents = parseYaml(content)
    .flatMap((document) => (valueAt(document, ["kind"]) === "List" ? valueAt(document, ["items"]) : [document]))
    .filter((document) => valueAt(document, ["kind"]) === terraformPolicies.kind);
  if (documents.length === 0) throw new Error("it holds no TerraformPolicy");
  return documents.map(parsePolicy);
}

function parsePlan(content: Buffer): Plan {
  const shown = parseOrUndefined(jsonTextOf(content));
  const { data } = planJson.safeParse(shown);
  // A state has a format_version too, and would pass for a plan with no changes.
  if (!data || !isObject(shown) || !(shown.planned_values || shown.resource_changes))
    throw new Error("it is not a plan in JSON; make one with: tofu plan -out=plan.bin && tofu show -json plan.bin");
  return { ...data, shown };
}

function parseSubject(content: Buffer): PolicySubject {
  const documents = parseYaml(content).filter((document) => findAdapter(valueAt(document, ["kind"]) as string));
  if (documents.length !== 1)
    throw new Error(`it must hold one object of a kind that runs a module, and holds ${documents.length}`);
  return subjectOf(documents[0]);
}

function subjectOf(document: unknown): PolicySubject {
  const { kind, ...object } = parsed(objectManifest, document);
  return { object: object as TerraformObject, labels: {}, ref: { kind } };
}

const ENDINGS = {
  Allow: "The plan is allowed.",
  Warn: "The plan is allowed, with warnings.",
  Error: "The plan would be held, because a rule cannot be evaluated.",
  RequireApproval: "The plan needs an approval.",
  Deny: "The plan is denied.",
};

function policyTestView({ result, rules, verdicts }: PolicyTestReport, style: Style): string[] {
  return paragraphs(verdictLines(style, verdicts), [`${ENDINGS[result]} ${counted(rules, "rule")} evaluated.`]);
}

/** Selectors play no part: every rule in the files is evaluated. */
export async function runPolicyTest(
  printer: Printer,
  { file: files, plan: planFile, object }: { file: string[]; plan: string; object?: string },
): Promise<number> {
  const policies: TerraformPolicy[] = [];
  for (const file of files) policies.push(...(await parseFile(file, parsePolicies)));
  const plan = await parseFile(planFile, parsePlan);
  const subject = object
    ? await parseFile(object, parseSubject)
    : subjectOf({ kind: clusterKind.kind, metadata: { name: "test" } });
  const policy = runPolicyFor(policies, subject);
  const rules = policy?.rules.length ?? 0;
  if (rules > MAX_OBJECT_RULES)
    throw new Error(`the policies have ${rules} rules, and the limit is ${MAX_OBJECT_RULES}`);
  const verdicts = policy ? await verdictsOn(policy, plan, (text) => text) : [];
  const result = verdicts.some(({ action }) => action === "Error") ? "Error" : (verdicts[0]?.action ?? "Allow");
  show(printer, { result, rules: changesNothing(plan) ? 0 : rules, verdicts }, policyTestView);
  return EXIT_CODES[result];
}
