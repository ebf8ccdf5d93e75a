import { DIGEST, RESERVED_PREFIX, reservedNames, VARIABLE_NAME } from "../api/contract.ts";
import { ANNOTATION, APPROVALS, LABEL } from "../api/keys.ts";
import { API_VERSION, GROUP, identities } from "../api/kinds.ts";
import { clusterKind } from "../api/schemas/cluster.ts";
import { controlPlaneKind } from "../api/schemas/control-plane.ts";
import { immutableFieldMessage, machineKind } from "../api/schemas/machine.ts";
import { previews } from "../api/schemas/preview.ts";
import { stateStores } from "../api/schemas/state-store.ts";
import type { KindAdapter } from "../kinds/adapter.ts";
import { CAPI_API, CAPI_GROUP } from "../kinds/capi.ts";
import { controlPlaneAdapter } from "../kinds/control-plane.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { machineAdapter } from "../kinds/machine.ts";
import { poolAdapter } from "../kinds/pool.ts";
import type { Manifest } from "../kube/builtin.ts";

interface AdmissionPolicy {
  name: string;
  operations: ("CREATE" | "UPDATE" | "DELETE")[];
  /** Plurals, by API group. */
  resources: Record<string, string[]>;
  /** Only objects with these labels are judged. */
  labels?: Record<string, string>;
  /** Only requests for which this holds are judged. It spares the API server work on kinds that everyone writes. */
  when?: string;
  /** Each object of this kind in the namespace is `params` in turn. */
  paramKind?: { apiVersion: string; kind: string };
  variables?: Record<string, string>;
  validations: ({ expression: string } & ({ message: string } | { messageExpression: string }))[];
}

/** Every Secret name that a runner's Role can hold. */
const RUNNER_SECRET_NAME = `^(tfstate-default|captf-staging|captf-plan)-[0-9a-f]{16}-(${ADAPTERS.map(({ code }) => code).join("|")})(-part-[0-9]+)?$`;

const clusters = clusterKind.resource.plural;
const controlPlanes = controlPlaneKind.resource.plural;
const machines = machineKind.resource.plural;
const everyKind = ADAPTERS.map(({ resource }) => resource.plural);

const annotation = (object: string, key: string): string => `${object}.metadata.?annotations[?'${key}']`;
const forMove = `${annotation("oldObject", ANNOTATION.deleteForMove)}.hasValue()`;

const variableNames = ADAPTERS.map(
  ({ role, resource, template, inputs }): AdmissionPolicy => ({
    name: `${role}-variables`,
    operations: ["CREATE", "UPDATE"],
    resources: { [GROUP]: [resource.plural, template.resource.plural] },
    variables: {
      spec: "request.kind.kind.endsWith('Template') ? dyn(object.spec).template.spec : dyn(object.spec)",
      names: "has(variables.spec.variables) ? variables.spec.variables.map(name, name) : []",
      malformed: `variables.names.filter(name, !name.matches('${VARIABLE_NAME}'))`,
      reserved: `variables.names.filter(name, name.startsWith('${RESERVED_PREFIX}') || name in ${JSON.stringify(reservedNames({ inputs }))})`,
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

const may = (verb: string): string =>
  `authorizer.group('${GROUP}').resource(request.resource.resource).namespace(request.namespace).name(object.metadata.name).check('${verb}').allowed()`;

const NEEDS_APPROVE = "needs the RBAC verb approve on this kind; ask someone who has it";

/** A machine's pin changes only what checks and destroys it, so that needs no approver. */
const approval = (key: string, ofMachines: boolean): AdmissionPolicy["validations"][number] => ({
  expression: `!${annotation("object", key)}.hasValue() || (oldObject != null && ${annotation("object", key)} == ${annotation("oldObject", key)})${ofMachines ? "" : ` || request.resource.resource == '${machines}'`} || variables.mayApprove`,
  message: `setting the annotation ${key} ${NEEDS_APPROVE}`,
});

const approvedBy = (object: string): string => `${annotation(object, ANNOTATION.approvedBy)}.orValue('')`;
/** What follows the user's name in a value of approved-by that belongs to the approval `key`. */
const APPROVAL_SUFFIX = "' set ' + key + '=' + variables.annotations[key] + ' on ' + dyn(object.metadata).uid";
const NAMES_CALLER = `${approvedBy("object")} == request.userInfo.username + ${APPROVAL_SUFFIX}`;

/** A new object, such as the copy that a move makes, has a new UID. So no name that it comes with is taken for its approver. */
const APPROVER_RULES: AdmissionPolicy["validations"] = [
  {
    expression: `oldObject == null || ${approvedBy("object")} in ['', ${approvedBy("oldObject")}] || (variables.mayApprove && ${JSON.stringify(APPROVALS)}.exists(key, key in variables.annotations && ${NAMES_CALLER}))`,
    message: `the annotation ${ANNOTATION.approvedBy} can name only you, for an approval that you give; leave it out, or use captf ctl approve`,
  },
  {
    // The manager removes such a name at once, so this is met only if an approval is removed and set again before that.
    expression: `oldObject == null || ${JSON.stringify(APPROVALS)}.all(key, !(key in variables.annotations) || variables.annotations[?key] == variables.oldAnnotations[?key] || !${approvedBy("object")}.endsWith(${APPROVAL_SUFFIX}) || ${NAMES_CALLER})`,
    message: `the annotation ${ANNOTATION.approvedBy} still names someone who approved this plan earlier; remove it too, or use captf ctl approve`,
  },
];

/** An Event has other field names in each of its two API groups. */
const eventField = (core: string, newer: string): string =>
  `request.resource.group == '' ? dyn(object).?${core}.orValue('') : dyn(object).?${newer}.orValue('')`;

const sameIn = (field: string, none: string): string =>
  `object.metadata.?${field}.orValue(${none}) == oldObject.metadata.?${field}.orValue(${none})`;

const PROTECTED = `this cluster is protected; remove the annotation ${ANNOTATION.protect}`;
const isProtected = (object: string): string => `${annotation(object, ANNOTATION.protect)}.orValue('') == 'true'`;
const names = (cluster: string, field: string, kind: string, named: string): string =>
  `${cluster}.?spec.?${field}.?kind.orValue('') == '${kind}' && ${cluster}.spec.${field}.name == ${named}.metadata.name`;

/** Refuses the deletion of a Cluster whose field names a protected object. */
const protectedBy = (name: string, kind: string, field: string): AdmissionPolicy => ({
  name: `protected-by-${name}`,
  operations: ["DELETE"],
  resources: { [CAPI_GROUP]: ["clusters"] },
  paramKind: { apiVersion: API_VERSION, kind },
  validations: [
    {
      expression: `!(${isProtected("params")} && ${names("oldObject", field, kind, "params")}) || ${forMove}`,
      message: `${PROTECTED} from its ${kind} to delete it`,
    },
  ],
});

/** Only Cluster API, the control plane and a move may delete an object whose owner is of that kind. */
const deletedThrough = (name: string, { resource, owner: { kind } }: KindAdapter, why: string): AdmissionPolicy => ({
  name,
  operations: ["DELETE"],
  resources: { [GROUP]: [resource.plural] },
  variables: {
    owners: `oldObject.metadata.?ownerReferences.orValue([]).filter(o, o.kind == '${kind}' && o.apiVersion.startsWith('${CAPI_GROUP}/'))`,
    user: "request.userInfo.username",
  },
  validations: [
    {
      expression: `size(variables.owners) == 0 || ${forMove} || variables.user.startsWith('system:serviceaccount:') || variables.user in ['system:kube-controller-manager', 'system:apiserver']`,
      messageExpression: `'this ${resource.kind} belongs to a ${kind}; delete the ${kind} ' + string(variables.owners[0].name) + ' instead, ${why}'`,
    },
  ],
});

const POLICIES: AdmissionPolicy[] = [
  ...variableNames,
  {
    name: "machine-immutable",
    operations: ["UPDATE"],
    resources: { [GROUP]: [machines] },
    validations: [
      {
        expression: "dyn(object.spec).?variables.orValue({}) == dyn(oldObject.spec).?variables.orValue({})",
        message: immutableFieldMessage("variables"),
      },
    ],
  },
  {
    name: "template-immutable",
    operations: ["UPDATE"],
    resources: { [GROUP]: ADAPTERS.map(({ template }) => template.resource.plural) },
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
    name: "store-secrets",
    operations: ["CREATE", "UPDATE"],
    resources: { [GROUP]: [stateStores.plural] },
    validations: [
      {
        // Whoever chooses the key and the bucket gets every state, every cluster's CA and every identity's credentials.
        expression:
          "(oldObject != null && object.spec == oldObject.spec) || authorizer.group('').resource('secrets').check('get').allowed()",
        message: "a store gets copies of Secrets from every namespace, so only someone who may get those can set it up",
      },
    ],
  },
  {
    name: "approval",
    operations: ["CREATE", "UPDATE"],
    resources: { [GROUP]: everyKind },
    variables: {
      mayApprove: may("approve"),
      annotations: "object.metadata.?annotations.orValue({})",
      oldAnnotations: "oldObject.metadata.?annotations.orValue({})",
      approvalsOnly: [
        "object.spec == oldObject.spec",
        sameIn("labels", "{}"),
        sameIn("finalizers", "[]"),
        sameIn("ownerReferences", "[]"),
        ...["annotations", "oldAnnotations"].map(
          (side) =>
            `variables.${side}.all(key, key in ${JSON.stringify([...APPROVALS, ANNOTATION.approvedBy])} || variables.annotations[?key] == variables.oldAnnotations[?key])`,
        ),
      ].join(" && "),
    },
    validations: [
      ...APPROVALS.map((key) => approval(key, true)),
      ...APPROVER_RULES,
      ...[ANNOTATION.pinnedDigest, ANNOTATION.forceAdmit].map((key) => approval(key, false)),
      {
        expression:
          "oldObject == null || dyn(oldObject.spec).?applyPolicy.orValue('') != 'Manual' || dyn(object.spec).?applyPolicy.orValue('') == 'Manual' || variables.mayApprove",
        message: `leaving applyPolicy: Manual ${NEEDS_APPROVE}`,
      },
      {
        // An approval is a patch, and RBAC cannot keep a patch to two annotations.
        expression: `oldObject == null || !variables.mayApprove || ${may("update")} || variables.approvalsOnly`,
        message:
          "an approver may change only the annotations that approve a plan; any other change needs the RBAC verb update",
      },
    ],
  },
  {
    // Approvers and runners may create Events, and could otherwise put another name into an object's history.
    name: "approval-events",
    operations: ["CREATE", "UPDATE"],
    resources: { "": ["events"], "events.k8s.io": ["events"] },
    when: "object.?reason.orValue('') in ['PlanApproved', 'Approved']",
    variables: {
      reason: "object.?reason.orValue('')",
      reporter: eventField("reportingComponent", "reportingController"),
      note: eventField("message", "note"),
    },
    validations: [
      {
        expression: `variables.reason != 'PlanApproved' || !variables.reporter.startsWith('captf.io/') || authorizer.group('${GROUP}').resource('${clusters}').subresource('status').namespace(request.namespace).check('patch').allowed()`,
        message: "only CAPTF's manager may write the Event PlanApproved",
      },
      {
        expression:
          "variables.reason != 'Approved' || !variables.reporter.startsWith('captf.io/') || [request.userInfo.username, 'An unknown user'].exists(user, variables.note.startsWith(user + ' ran: '))",
        message: "the Event Approved can name only the user who writes it",
      },
    ],
  },
  {
    name: "preview",
    operations: ["CREATE", "UPDATE"],
    resources: { [GROUP]: [previews.plural] },
    validations: [
      {
        expression: `oldObject != null || !dyn(object.spec).?unrestricted.orValue(false) || authorizer.group('${GROUP}').resource(object.spec.target.kind.lowerAscii() + 's').namespace(request.namespace).name(object.spec.target.name).check('update').allowed()`,
        message:
          "spec.unrestricted needs the RBAC verb update on the target; ask someone who has it to preview this change",
      },
      {
        expression: "oldObject == null || object.spec == oldObject.spec",
        message: "the spec of a preview cannot change; create another",
      },
    ],
  },
  {
    name: "pin-format",
    operations: ["CREATE", "UPDATE"],
    resources: { [GROUP]: everyKind },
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
    resources: { [GROUP]: [clusters, controlPlanes], [CAPI_GROUP]: ["clusters"] },
    validations: [
      {
        expression: `!(${isProtected("oldObject")}) || ${forMove}`,
        message: `${PROTECTED} to delete it`,
      },
    ],
  },
  {
    name: "protected-by-cluster",
    operations: ["DELETE"],
    resources: { [GROUP]: [clusters] },
    paramKind: { apiVersion: CAPI_API, kind: "Cluster" },
    validations: [
      {
        expression: `!(${isProtected("params")} && ${names("params", "infrastructureRef", clusterKind.kind, "oldObject")}) || ${forMove}`,
        message: `${PROTECTED} from its Cluster to delete it`,
      },
    ],
  },
  protectedBy("infrastructure", clusterKind.kind, "infrastructureRef"),
  protectedBy("control-plane", controlPlaneKind.kind, "controlPlaneRef"),
  {
    name: "runner-rbac",
    operations: ["DELETE"],
    resources: { "": ["serviceaccounts"], "rbac.authorization.k8s.io": ["roles", "rolebindings"] },
    labels: { [LABEL.managed]: "true" },
    validations: [
      {
        // The manager names the UID of what it deletes. kubectl and the pruning of GitOps tools do not.
        expression:
          "!oldObject.metadata.name.startsWith('captf-runner-') || request.?options.?preconditions.?uid.hasValue() || has(namespaceObject.metadata.deletionTimestamp)",
        message: "a running Job needs this to store its state; CAPTF removes it along with its object",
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
  deletedThrough("machine-deletion", machineAdapter, "so that its node is drained first"),
  deletedThrough("controlplane-deletion", controlPlaneAdapter, "so that its machines and pools are deleted first"),
  deletedThrough("machinepool-deletion", poolAdapter, "so that Cluster API removes its nodes"),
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

function manifests(policy: AdmissionPolicy): Manifest[] {
  const { name, operations, resources, labels, when, paramKind, variables, validations } = policy;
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
        // The API server finds a new CRD only after some seconds, and Cluster API may not be installed yet.
        failurePolicy: paramKind ? "Ignore" : "Fail",
        ...(paramKind && { paramKind }),
        // The defaults are spelled out, or kubectl would see a change on every apply.
        matchConstraints: {
          resourceRules,
          matchPolicy: "Equivalent",
          namespaceSelector: {},
          objectSelector: labels ? { matchLabels: labels } : {},
        },
        ...(when && { matchConditions: [{ name: "applies", expression: when }] }),
        ...(variables && { variables: Object.entries(variables).map(([name, expression]) => ({ name, expression })) }),
        validations,
      },
    },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata,
      spec: {
        policyName: metadata.name,
        validationActions: ["Deny"],
        ...(paramKind && { paramRef: { selector: {}, parameterNotFoundAction: "Allow" } }),
      },
    },
  ];
}

export function admissionPolicies(): Manifest[] {
  return POLICIES.flatMap(manifests);
}
