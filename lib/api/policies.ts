import type { Manifest } from "./builtin.ts";
import { CAPI_GROUP } from "./capi.ts";
import { DIGEST, RESERVED_PREFIX, reservedNames, VARIABLE_NAME } from "./contract.ts";
import { ANNOTATION } from "./keys.ts";
import { GROUP, identities, WORKLOADS } from "./kinds.ts";
import { frozenMessage } from "./schemas/machine.ts";

interface Policy {
  name: string;
  operations: ("CREATE" | "UPDATE" | "DELETE")[];
  /** Plurals, by API group. */
  resources: Record<string, string[]>;
  variables?: Record<string, string>;
  validations: ({ expression: string } & ({ message: string } | { messageExpression: string }))[];
}

/** Every Secret name that a runner's Role can hold. */
const RUNNER_SECRET_NAME = "^(tfstate-default|captf-staging|captf-plan)-[0-9a-f]{16}-(c|m|mp)(-part-[0-9]+)?$";

const clusters = WORKLOADS.TerraformCluster.resource.plural;
const machines = WORKLOADS.TerraformMachine.resource.plural;
const workloads = Object.values(WORKLOADS);

const annotation = (object: string, key: string): string => `${object}.metadata.?annotations[?'${key}']`;
const forMove = `${annotation("oldObject", ANNOTATION.deleteForMove)}.hasValue()`;

const variableNames = workloads.map(
  ({ role, resource }): Policy => ({
    name: `${role}-variables`,
    operations: ["CREATE", "UPDATE"],
    resources: { [GROUP]: [resource.plural, `${resource.kind.toLowerCase()}templates`] },
    variables: {
      spec: "request.kind.kind.endsWith('Template') ? dyn(object.spec).template.spec : dyn(object.spec)",
      names: "has(variables.spec.variables) ? variables.spec.variables.map(name, name) : []",
      malformed: `variables.names.filter(name, !name.matches('${VARIABLE_NAME}'))`,
      reserved: `variables.names.filter(name, name.startsWith('${RESERVED_PREFIX}') || name in ${JSON.stringify(reservedNames(role))})`,
    },
    validations: [
      {
        expression: "size(variables.malformed) == 0",
        messageExpression:
          "'variables: ' + strings.quote(string(variables.malformed[0])) + ' is not a Terraform identifier; use letters, digits, _ and -, and start with a letter or _'",
      },
      {
        expression: "size(variables.reserved) == 0",
        messageExpression:
          "'variables: ' + strings.quote(string(variables.reserved[0])) + ' is reserved by the module contract; rename the variable'",
      },
    ],
  }),
);

const APPROVALS = [
  ANNOTATION.approvePlan,
  ANNOTATION.approveDestructivePlan,
  ANNOTATION.pinnedDigest,
  ANNOTATION.forceAdmit,
];

const POLICIES: Policy[] = [
  ...variableNames,
  {
    name: "machine-immutable",
    operations: ["UPDATE"],
    resources: { [GROUP]: [machines] },
    validations: [
      {
        expression: "dyn(object.spec).?variables.orValue({}) == dyn(oldObject.spec).?variables.orValue({})",
        message: frozenMessage("variables"),
      },
    ],
  },
  {
    name: "template-immutable",
    operations: ["UPDATE"],
    resources: { [GROUP]: workloads.map(({ resource }) => `${resource.kind.toLowerCase()}templates`) },
    validations: [
      {
        expression: `object.spec.template.spec == oldObject.spec.template.spec || (request.?dryRun.orValue(false) && ${annotation("object", ANNOTATION.topologyDryRun)}.hasValue())`,
        message: "spec.template.spec cannot change; create a new template and point its users at that",
      },
    ],
  },
  {
    name: "identity-secret",
    operations: ["CREATE", "UPDATE"],
    resources: { [GROUP]: [identities.plural] },
    validations: [
      {
        expression:
          "!has(object.spec.secretRef) || (oldObject != null && object.spec == oldObject.spec) || authorizer.group('').resource('secrets').namespace(object.spec.secretRef.namespace).name(object.spec.secretRef.name).check('get').allowed()",
        message:
          "spec.secretRef names a Secret that you may not get; ask for that right, or have its owner make this change",
      },
    ],
  },
  {
    name: "approval",
    operations: ["CREATE", "UPDATE"],
    resources: { [GROUP]: [clusters] },
    variables: {
      mayApprove: `authorizer.group('${GROUP}').resource('${clusters}').namespace(request.namespace).name(object.metadata.name).check('approve').allowed()`,
    },
    validations: [
      ...APPROVALS.map((key) => ({
        expression: `!${annotation("object", key)}.hasValue() || (oldObject != null && ${annotation("object", key)} == ${annotation("oldObject", key)}) || variables.mayApprove`,
        message: `setting the annotation ${key} needs the RBAC verb approve on ${clusters}; ask someone who has it`,
      })),
      {
        expression:
          "oldObject == null || oldObject.spec.?applyPolicy.orValue('') != 'Manual' || object.spec.?applyPolicy.orValue('') == 'Manual' || variables.mayApprove",
        message: `leaving applyPolicy: Manual needs the RBAC verb approve on ${clusters}; ask someone who has it`,
      },
    ],
  },
  {
    name: "pin-format",
    operations: ["CREATE", "UPDATE"],
    resources: { [GROUP]: workloads.map(({ resource }) => resource.plural) },
    variables: { pin: annotation("object", ANNOTATION.pinnedDigest) },
    validations: [
      {
        expression: `!variables.pin.hasValue() || variables.pin.value().matches('^(${DIGEST})$') || (oldObject != null && variables.pin == ${annotation("oldObject", ANNOTATION.pinnedDigest)})`,
        message: `the annotation ${ANNOTATION.pinnedDigest} is not a digest; write it as sha256: and 64 hex digits`,
      },
    ],
  },
  {
    name: "protect",
    operations: ["DELETE"],
    resources: { [GROUP]: [clusters], [CAPI_GROUP]: ["clusters"] },
    validations: [
      {
        expression: `${annotation("oldObject", ANNOTATION.protect)}.orValue('') != 'true' || ${forMove}`,
        message: `this cluster is protected; remove the annotation ${ANNOTATION.protect} to delete it`,
      },
    ],
  },
  {
    name: "namespace-in-use",
    operations: ["DELETE"],
    resources: { "": ["namespaces"] },
    validations: [
      {
        expression: `!${annotation("oldObject", ANNOTATION.inUse)}.hasValue()`,
        message: `this namespace is annotated ${ANNOTATION.inUse}, and no destroy can run in a terminating namespace; delete its clusters first and wait until they are gone`,
      },
    ],
  },
  {
    name: "machine-deletion",
    operations: ["DELETE"],
    resources: { [GROUP]: [machines] },
    variables: {
      owners: `oldObject.metadata.?ownerReferences.orValue([]).filter(o, o.kind == 'Machine' && o.apiVersion.startsWith('${CAPI_GROUP}/'))`,
      user: "request.userInfo.username",
    },
    validations: [
      {
        expression: `size(variables.owners) == 0 || ${forMove} || variables.user.startsWith('system:serviceaccount:') || variables.user in ['system:kube-controller-manager', 'system:apiserver']`,
        messageExpression:
          "'this TerraformMachine belongs to a Machine; delete the Machine ' + string(variables.owners[0].name) + ' instead, so that its node is drained first'",
      },
    ],
  },
  {
    name: "runner-secret-type",
    operations: ["CREATE", "UPDATE"],
    resources: { "": ["secrets"] },
    validations: [
      {
        expression: `!object.metadata.name.matches('${RUNNER_SECRET_NAME}') || object.type == 'Opaque'`,
        message:
          "a Secret with the name of a CAPTF state or plan must have the type Opaque; change its type or its name",
      },
    ],
  },
];

function manifests({ name, operations, resources, variables, validations }: Policy): Manifest[] {
  const apiVersion = "admissionregistration.k8s.io/v1";
  const metadata = { name: `captf-${name}` };
  const resourceRules = Object.entries(resources).map(([group, plurals]) => ({
    apiGroups: [group],
    apiVersions: ["*"],
    operations,
    resources: plurals,
    scope: "*",
  }));
  return [
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicy",
      metadata,
      spec: {
        failurePolicy: "Fail",
        // The defaults are spelled out, or kubectl would see a change on every apply.
        matchConstraints: { resourceRules, matchPolicy: "Equivalent", namespaceSelector: {}, objectSelector: {} },
        ...(variables && { variables: Object.entries(variables).map(([name, expression]) => ({ name, expression })) }),
        validations,
      },
    },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata,
      spec: { policyName: metadata.name, validationActions: ["Deny"] },
    },
  ];
}

export function admissionPolicies(): Manifest[] {
  return POLICIES.flatMap(manifests);
}
