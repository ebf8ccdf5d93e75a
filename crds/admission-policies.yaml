# Generated from lib/api by: npm run generate
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-cluster-variables
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - terraformclusters
          - terraformclustertemplates
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  variables:
    - name: spec
      expression: "request.kind.kind.endsWith('Template') ? dyn(object.spec).template.spec : dyn(object.spec)"
    - name: names
      expression: "has(variables.spec.variables) ? variables.spec.variables.map(name, name) : []"
    - name: malformed
      expression: variables.names.filter(name, !name.matches('^[a-zA-Z_][a-zA-Z0-9_-]*$'))
    - name: reserved
      expression: variables.names.filter(name, name.startsWith('captf_') || name in ["control_plane_endpoint","kubernetes_version","control_plane_initialized","cluster_network","source","version","providers","count","for_each","depends_on","lifecycle","locals"])
  validations:
    - expression: size(variables.malformed) == 0
      messageExpression: "'variables: ' + strings.quote(string(variables.malformed[0])) + ' is not a Terraform identifier; use letters, digits, _ and -, and start with a letter or _'"
    - expression: size(variables.reserved) == 0
      messageExpression: "'variables: ' + strings.quote(string(variables.reserved[0])) + ' is reserved by the module contract; rename the variable'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-cluster-variables
spec:
  policyName: captf-cluster-variables
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-controlplane-variables
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - terraformcontrolplanes
          - terraformcontrolplanetemplates
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  variables:
    - name: spec
      expression: "request.kind.kind.endsWith('Template') ? dyn(object.spec).template.spec : dyn(object.spec)"
    - name: names
      expression: "has(variables.spec.variables) ? variables.spec.variables.map(name, name) : []"
    - name: malformed
      expression: variables.names.filter(name, !name.matches('^[a-zA-Z_][a-zA-Z0-9_-]*$'))
    - name: reserved
      expression: variables.names.filter(name, name.startsWith('captf_') || name in ["kubernetes_version","cluster_network","source","version","providers","count","for_each","depends_on","lifecycle","locals"])
  validations:
    - expression: size(variables.malformed) == 0
      messageExpression: "'variables: ' + strings.quote(string(variables.malformed[0])) + ' is not a Terraform identifier; use letters, digits, _ and -, and start with a letter or _'"
    - expression: size(variables.reserved) == 0
      messageExpression: "'variables: ' + strings.quote(string(variables.reserved[0])) + ' is reserved by the module contract; rename the variable'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-controlplane-variables
spec:
  policyName: captf-controlplane-variables
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-machine-variables
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - terraformmachines
          - terraformmachinetemplates
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  variables:
    - name: spec
      expression: "request.kind.kind.endsWith('Template') ? dyn(object.spec).template.spec : dyn(object.spec)"
    - name: names
      expression: "has(variables.spec.variables) ? variables.spec.variables.map(name, name) : []"
    - name: malformed
      expression: variables.names.filter(name, !name.matches('^[a-zA-Z_][a-zA-Z0-9_-]*$'))
    - name: reserved
      expression: variables.names.filter(name, name.startsWith('captf_') || name in ["bootstrap_data","bootstrap_format","kubernetes_version","machine_name","failure_domain","control_plane","source","version","providers","count","for_each","depends_on","lifecycle","locals"])
  validations:
    - expression: size(variables.malformed) == 0
      messageExpression: "'variables: ' + strings.quote(string(variables.malformed[0])) + ' is not a Terraform identifier; use letters, digits, _ and -, and start with a letter or _'"
    - expression: size(variables.reserved) == 0
      messageExpression: "'variables: ' + strings.quote(string(variables.reserved[0])) + ' is reserved by the module contract; rename the variable'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-machine-variables
spec:
  policyName: captf-machine-variables
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-machinepool-variables
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - terraformmachinepools
          - terraformmachinepooltemplates
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  variables:
    - name: spec
      expression: "request.kind.kind.endsWith('Template') ? dyn(object.spec).template.spec : dyn(object.spec)"
    - name: names
      expression: "has(variables.spec.variables) ? variables.spec.variables.map(name, name) : []"
    - name: malformed
      expression: variables.names.filter(name, !name.matches('^[a-zA-Z_][a-zA-Z0-9_-]*$'))
    - name: reserved
      expression: variables.names.filter(name, name.startsWith('captf_') || name in ["bootstrap_data","bootstrap_format","kubernetes_version","machinepool_name","failure_domains","node_labels","cluster_failure_domains","autoscaling","replicas","source","version","providers","count","for_each","depends_on","lifecycle","locals"])
  validations:
    - expression: size(variables.malformed) == 0
      messageExpression: "'variables: ' + strings.quote(string(variables.malformed[0])) + ' is not a Terraform identifier; use letters, digits, _ and -, and start with a letter or _'"
    - expression: size(variables.reserved) == 0
      messageExpression: "'variables: ' + strings.quote(string(variables.reserved[0])) + ' is reserved by the module contract; rename the variable'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-machinepool-variables
spec:
  policyName: captf-machinepool-variables
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-machine-immutable
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - UPDATE
        resources:
          - terraformmachines
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: dyn(object.spec).?variables.orValue({}) == dyn(oldObject.spec).?variables.orValue({})
      message: variables of a TerraformMachine cannot change; replace the Machine, for example by rolling out a new template
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-machine-immutable
spec:
  policyName: captf-machine-immutable
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-template-immutable
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - UPDATE
        resources:
          - terraformclustertemplates
          - terraformcontrolplanetemplates
          - terraformmachinetemplates
          - terraformmachinepooltemplates
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: object.spec.template.spec == oldObject.spec.template.spec || (request.?dryRun.orValue(false) && object.metadata.?annotations[?'topology.cluster.x-k8s.io/dry-run'].hasValue())
      message: spec.template.spec cannot change; create a new template and point its users at that
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-template-immutable
spec:
  policyName: captf-template-immutable
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-identity-secret
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - terraformclusteridentities
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: "!has(object.spec.secretRef) || (oldObject != null && object.spec == oldObject.spec) || authorizer.group('').resource('secrets').namespace(object.spec.secretRef.namespace).name(object.spec.secretRef.name).check('get').allowed()"
      message: spec.secretRef names a Secret that you may not get; ask for that right, or have its owner make this change
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-identity-secret
spec:
  policyName: captf-identity-secret
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-store-secrets
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - terraformstatestores
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: (oldObject != null && object.spec == oldObject.spec) || authorizer.group('').resource('secrets').check('get').allowed()
      message: a store gets copies of Secrets from every namespace, so only someone who may get those can set it up
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-store-secrets
spec:
  policyName: captf-store-secrets
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-approval
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - terraformclusters
          - terraformcontrolplanes
          - terraformmachines
          - terraformmachinepools
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  variables:
    - name: mayApprove
      expression: authorizer.group('infrastructure.cluster.x-k8s.io').resource(request.resource.resource).namespace(request.namespace).name(object.metadata.name).check('approve').allowed()
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
    - name: approvalsOnly
      expression: object.spec == oldObject.spec && object.metadata.?labels.orValue({}) == oldObject.metadata.?labels.orValue({}) && object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) && object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([]) && variables.annotations.all(key, key in ["captf.io/approve-plan","captf.io/approve-destructive-plan","captf.io/approve-preview","captf.io/approved-by"] || variables.annotations[?key] == variables.oldAnnotations[?key]) && variables.oldAnnotations.all(key, key in ["captf.io/approve-plan","captf.io/approve-destructive-plan","captf.io/approve-preview","captf.io/approved-by"] || variables.annotations[?key] == variables.oldAnnotations[?key])
  validations:
    - expression: "!object.metadata.?annotations[?'captf.io/approve-plan'].hasValue() || (oldObject != null && object.metadata.?annotations[?'captf.io/approve-plan'] == oldObject.metadata.?annotations[?'captf.io/approve-plan']) || variables.mayApprove"
      message: setting the annotation captf.io/approve-plan needs the RBAC verb approve on this kind; ask someone who has it
    - expression: "!object.metadata.?annotations[?'captf.io/approve-destructive-plan'].hasValue() || (oldObject != null && object.metadata.?annotations[?'captf.io/approve-destructive-plan'] == oldObject.metadata.?annotations[?'captf.io/approve-destructive-plan']) || variables.mayApprove"
      message: setting the annotation captf.io/approve-destructive-plan needs the RBAC verb approve on this kind; ask someone who has it
    - expression: "!object.metadata.?annotations[?'captf.io/approve-preview'].hasValue() || (oldObject != null && object.metadata.?annotations[?'captf.io/approve-preview'] == oldObject.metadata.?annotations[?'captf.io/approve-preview']) || variables.mayApprove"
      message: setting the annotation captf.io/approve-preview needs the RBAC verb approve on this kind; ask someone who has it
    - expression: oldObject == null || object.metadata.?annotations[?'captf.io/approved-by'].orValue('') in ['', oldObject.metadata.?annotations[?'captf.io/approved-by'].orValue('')] || (variables.mayApprove && ["captf.io/approve-plan","captf.io/approve-destructive-plan","captf.io/approve-preview"].exists(key, key in variables.annotations && object.metadata.?annotations[?'captf.io/approved-by'].orValue('') == request.userInfo.username + ' set ' + key + '=' + variables.annotations[key] + ' on ' + dyn(object.metadata).uid))
      message: the annotation captf.io/approved-by can name only you, for an approval that you give; leave it out, or use captf ctl approve
    - expression: oldObject == null || ["captf.io/approve-plan","captf.io/approve-destructive-plan","captf.io/approve-preview"].all(key, !(key in variables.annotations) || variables.annotations[?key] == variables.oldAnnotations[?key] || !object.metadata.?annotations[?'captf.io/approved-by'].orValue('').endsWith(' set ' + key + '=' + variables.annotations[key] + ' on ' + dyn(object.metadata).uid) || object.metadata.?annotations[?'captf.io/approved-by'].orValue('') == request.userInfo.username + ' set ' + key + '=' + variables.annotations[key] + ' on ' + dyn(object.metadata).uid)
      message: the annotation captf.io/approved-by still names someone who approved this plan earlier; remove it too, or use captf ctl approve
    - expression: "!object.metadata.?annotations[?'captf.io/pinned-digest'].hasValue() || (oldObject != null && object.metadata.?annotations[?'captf.io/pinned-digest'] == oldObject.metadata.?annotations[?'captf.io/pinned-digest']) || request.resource.resource == 'terraformmachines' || variables.mayApprove"
      message: setting the annotation captf.io/pinned-digest needs the RBAC verb approve on this kind; ask someone who has it
    - expression: "!object.metadata.?annotations[?'captf.io/force-admit'].hasValue() || (oldObject != null && object.metadata.?annotations[?'captf.io/force-admit'] == oldObject.metadata.?annotations[?'captf.io/force-admit']) || request.resource.resource == 'terraformmachines' || variables.mayApprove"
      message: setting the annotation captf.io/force-admit needs the RBAC verb approve on this kind; ask someone who has it
    - expression: oldObject == null || dyn(oldObject.spec).?applyPolicy.orValue('') != 'Manual' || dyn(object.spec).?applyPolicy.orValue('') == 'Manual' || variables.mayApprove
      message: "leaving applyPolicy: Manual needs the RBAC verb approve on this kind; ask someone who has it"
    - expression: oldObject == null || !variables.mayApprove || authorizer.group('infrastructure.cluster.x-k8s.io').resource(request.resource.resource).namespace(request.namespace).name(object.metadata.name).check('update').allowed() || variables.approvalsOnly
      message: an approver may change only the annotations that approve a plan; any other change needs the RBAC verb update
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-approval
spec:
  policyName: captf-approval
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-approval-events
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - events
        scope: "*"
      - apiGroups:
          - events.k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - events
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  matchConditions:
    - name: applies
      expression: object.?reason.orValue('') in ['PlanApproved', 'Approved']
  variables:
    - name: reason
      expression: object.?reason.orValue('')
    - name: reporter
      expression: "request.resource.group == '' ? dyn(object).?reportingComponent.orValue('') : dyn(object).?reportingController.orValue('')"
    - name: note
      expression: "request.resource.group == '' ? dyn(object).?message.orValue('') : dyn(object).?note.orValue('')"
  validations:
    - expression: variables.reason != 'PlanApproved' || !variables.reporter.startsWith('captf.io/') || authorizer.group('infrastructure.cluster.x-k8s.io').resource('terraformclusters').subresource('status').namespace(request.namespace).check('patch').allowed()
      message: only CAPTF's manager may write the Event PlanApproved
    - expression: "variables.reason != 'Approved' || !variables.reporter.startsWith('captf.io/') || [request.userInfo.username, 'An unknown user'].exists(user, variables.note.startsWith(user + ' ran: '))"
      message: the Event Approved can name only the user who writes it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-approval-events
spec:
  policyName: captf-approval-events
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-preview
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - terraformpreviews
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: oldObject != null || !dyn(object.spec).?unrestricted.orValue(false) || authorizer.group('infrastructure.cluster.x-k8s.io').resource(object.spec.target.kind.lowerAscii() + 's').namespace(request.namespace).name(object.spec.target.name).check('update').allowed()
      message: spec.unrestricted needs the RBAC verb update on the target; ask someone who has it to preview this change
    - expression: oldObject == null || object.spec == oldObject.spec
      message: the spec of a preview cannot change; create another
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-preview
spec:
  policyName: captf-preview
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-pin-format
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - terraformclusters
          - terraformcontrolplanes
          - terraformmachines
          - terraformmachinepools
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  variables:
    - name: pin
      expression: object.metadata.?annotations[?'captf.io/pinned-digest']
  validations:
    - expression: "!variables.pin.hasValue() || variables.pin.value().matches('^(sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128})$') || (oldObject != null && variables.pin == oldObject.metadata.?annotations[?'captf.io/pinned-digest'])"
      message: "the annotation captf.io/pinned-digest is not a digest; write it as sha256: and 64 hex digits"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-pin-format
spec:
  policyName: captf-pin-format
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-protect
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - terraformclusters
          - terraformcontrolplanes
        scope: "*"
      - apiGroups:
          - cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - clusters
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: "!(oldObject.metadata.?annotations[?'captf.io/protect'].orValue('') == 'true') || oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue()"
      message: this cluster is protected; remove the annotation captf.io/protect to delete it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-protect
spec:
  policyName: captf-protect
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-protected-by-cluster
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - terraformclusters
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: "!(params.metadata.?annotations[?'captf.io/protect'].orValue('') == 'true' && params.?spec.?infrastructureRef.?kind.orValue('') == 'TerraformCluster' && params.spec.infrastructureRef.name == oldObject.metadata.name) || oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue()"
      message: this cluster is protected; remove the annotation captf.io/protect from its Cluster to delete it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-protected-by-cluster
spec:
  policyName: captf-protected-by-cluster
  validationActions:
    - Deny
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-protected-by-infrastructure
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
    kind: TerraformCluster
  matchConstraints:
    resourceRules:
      - apiGroups:
          - cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - clusters
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: "!(params.metadata.?annotations[?'captf.io/protect'].orValue('') == 'true' && oldObject.?spec.?infrastructureRef.?kind.orValue('') == 'TerraformCluster' && oldObject.spec.infrastructureRef.name == params.metadata.name) || oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue()"
      message: this cluster is protected; remove the annotation captf.io/protect from its TerraformCluster to delete it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-protected-by-infrastructure
spec:
  policyName: captf-protected-by-infrastructure
  validationActions:
    - Deny
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-protected-by-control-plane
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
    kind: TerraformControlPlane
  matchConstraints:
    resourceRules:
      - apiGroups:
          - cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - clusters
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: "!(params.metadata.?annotations[?'captf.io/protect'].orValue('') == 'true' && oldObject.?spec.?controlPlaneRef.?kind.orValue('') == 'TerraformControlPlane' && oldObject.spec.controlPlaneRef.name == params.metadata.name) || oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue()"
      message: this cluster is protected; remove the annotation captf.io/protect from its TerraformControlPlane to delete it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-protected-by-control-plane
spec:
  policyName: captf-protected-by-control-plane
  validationActions:
    - Deny
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-runner-rbac
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - serviceaccounts
        scope: "*"
      - apiGroups:
          - rbac.authorization.k8s.io
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - roles
          - rolebindings
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchLabels:
        captf.io/managed: "true"
  validations:
    - expression: "!oldObject.metadata.name.startsWith('captf-runner-') || request.?options.?preconditions.?uid.hasValue() || has(namespaceObject.metadata.deletionTimestamp)"
      message: a running Job needs this to store its state; CAPTF removes it along with its object
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-runner-rbac
spec:
  policyName: captf-runner-rbac
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-namespace-in-use
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - namespaces
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: "!oldObject.metadata.?annotations[?'captf.io/in-use'].hasValue()"
      message: this namespace is annotated captf.io/in-use, and no destroy can run in a terminating namespace; delete its clusters first and wait until they are gone
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-namespace-in-use
spec:
  policyName: captf-namespace-in-use
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-machine-deletion
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - terraformmachines
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  variables:
    - name: owners
      expression: oldObject.metadata.?ownerReferences.orValue([]).filter(o, o.kind == 'Machine' && o.apiVersion.startsWith('cluster.x-k8s.io/'))
    - name: user
      expression: request.userInfo.username
  validations:
    - expression: size(variables.owners) == 0 || oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue() || variables.user.startsWith('system:serviceaccount:') || variables.user in ['system:kube-controller-manager', 'system:apiserver']
      messageExpression: "'this TerraformMachine belongs to a Machine; delete the Machine ' + string(variables.owners[0].name) + ' instead, so that its node is drained first'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-machine-deletion
spec:
  policyName: captf-machine-deletion
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-controlplane-deletion
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - terraformcontrolplanes
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  variables:
    - name: owners
      expression: oldObject.metadata.?ownerReferences.orValue([]).filter(o, o.kind == 'Cluster' && o.apiVersion.startsWith('cluster.x-k8s.io/'))
    - name: user
      expression: request.userInfo.username
  validations:
    - expression: size(variables.owners) == 0 || oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue() || variables.user.startsWith('system:serviceaccount:') || variables.user in ['system:kube-controller-manager', 'system:apiserver']
      messageExpression: "'this TerraformControlPlane belongs to a Cluster; delete the Cluster ' + string(variables.owners[0].name) + ' instead, so that its machines and pools are deleted first'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-controlplane-deletion
spec:
  policyName: captf-controlplane-deletion
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-machinepool-deletion
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - "*"
        operations:
          - DELETE
        resources:
          - terraformmachinepools
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  variables:
    - name: owners
      expression: oldObject.metadata.?ownerReferences.orValue([]).filter(o, o.kind == 'MachinePool' && o.apiVersion.startsWith('cluster.x-k8s.io/'))
    - name: user
      expression: request.userInfo.username
  validations:
    - expression: size(variables.owners) == 0 || oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue() || variables.user.startsWith('system:serviceaccount:') || variables.user in ['system:kube-controller-manager', 'system:apiserver']
      messageExpression: "'this TerraformMachinePool belongs to a MachinePool; delete the MachinePool ' + string(variables.owners[0].name) + ' instead, so that Cluster API removes its nodes'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-machinepool-deletion
spec:
  policyName: captf-machinepool-deletion
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: captf-runner-secret-type
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - secrets
        scope: "*"
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  validations:
    - expression: "!object.metadata.name.matches('^(tfstate-default|captf-staging|captf-plan)-[0-9a-f]{16}-(c|cp|m|mp)(-part-[0-9]+)?$') || object.type == 'Opaque'"
      message: a Secret with the name of a CAPTF state or plan must have the type Opaque; change its type or its name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: captf-runner-secret-type
spec:
  policyName: captf-runner-secret-type
  validationActions:
    - Deny
