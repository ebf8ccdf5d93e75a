# Generated from lib/api by: npm run generate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: terraformpreviews.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: TerraformPreview
    listKind: TerraformPreviewList
    plural: terraformpreviews
    singular: terraformpreview
    categories:
      - cluster-api
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Kind
          type: string
          jsonPath: .spec.target.kind
        - name: Target
          type: string
          jsonPath: .spec.target.name
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Hash
          type: string
          jsonPath: .status.plan.planHash
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            apiVersion:
              description: The group and version of this object's schema.
              type: string
            kind:
              description: The kind of this object.
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                target:
                  type: object
                  properties:
                    kind:
                      type: string
                      enum:
                        - TerraformCluster
                        - TerraformControlPlane
                        - TerraformMachinePool
                      description: Its kind.
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: Its name.
                  required:
                    - kind
                    - name
                  description: The object to plan, in the same namespace.
                proposed:
                  description: What to plan with, in place of what is in the cluster. What is left out stays as it is.
                  type: object
                  properties:
                    spec:
                      description: The target's whole spec.
                      type: object
                      properties:
                        source:
                          type: object
                          properties:
                            image:
                              type: string
                              minLength: 1
                              maxLength: 512
                              x-kubernetes-validations:
                                - rule: self.matches('^(([a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?|[[][a-fA-F0-9:]+[]])(:[0-9]+)?/)?[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)*(:[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,127})?(@(sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128}))?$')
                                  message: source.image is not an image reference; write it as registry/repository:tag or registry/repository@sha256:digest
                              description: The image that holds the module and its runtime.
                            imagePullPolicy:
                              description: When to pull it. Default IfNotPresent.
                              type: string
                              enum:
                                - Always
                                - IfNotPresent
                                - Never
                          required:
                            - image
                          description: Where the module comes from.
                        identityRef:
                          description: As in the target.
                          type: object
                          properties:
                            name:
                              type: string
                              minLength: 1
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              description: Its name.
                          required:
                            - name
                        variables:
                          description: As in the target.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          maxProperties: 256
                        variablesFrom:
                          description: As in the target.
                          maxItems: 16
                          type: array
                          items:
                            type: object
                            properties:
                              configMapRef:
                                description: A ConfigMap labelled captf.io/variables=true.
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    description: Its name.
                                required:
                                  - name
                              secretRef:
                                description: A Secret labelled captf.io/variables=true. Its variables are sensitive.
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    description: Its name.
                                required:
                                  - name
                              optional:
                                description: Go on without the source when it does not exist.
                                type: boolean
                              format:
                                description: How to read each value. Default String.
                                type: string
                                enum:
                                  - String
                                  - JSON
                            x-kubernetes-validations:
                              - rule: has(self.configMapRef) != has(self.secretRef)
                                message: a variablesFrom entry needs exactly one of configMapRef and secretRef
                        jobs:
                          description: As in the target.
                          type: object
                          properties:
                            activeDeadlineSeconds:
                              description: How long a Job may run. Default 3600.
                              type: integer
                              minimum: 1
                              maximum: 2147483647
                            lockTimeoutSeconds:
                              description: How long a Job waits for the state lock. Default 300.
                              type: integer
                              minimum: 0
                              maximum: 2147483647
                            successfulJobsHistoryLimit:
                              description: Successful Jobs to keep per operation. Default 3.
                              type: integer
                              minimum: 0
                              maximum: 2147483647
                            failedJobsHistoryLimit:
                              description: Failed Jobs to keep per operation. Default 3.
                              type: integer
                              minimum: 0
                              maximum: 2147483647
                            serviceAccountName:
                              description: Run as this ServiceAccount, which must be labelled captf.io/runner=true. Objects that share one can reach each other's state.
                              type: string
                              minLength: 1
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            serviceAccountAnnotations:
                              description: Annotations for the object's own ServiceAccount, for workload identity.
                              type: object
                              additionalProperties:
                                type: string
                            imagePullSecrets:
                              description: Secrets for pulling the images.
                              maxItems: 32
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    description: Its name.
                                required:
                                  - name
                            resources:
                              description: "Resources of the module's container. Default: 250m and 512Mi requested, 2Gi limit."
                              type: object
                              properties:
                                requests:
                                  description: What the container is guaranteed.
                                  type: object
                                  additionalProperties:
                                    x-kubernetes-int-or-string: true
                                limits:
                                  description: What the container may not exceed.
                                  type: object
                                  additionalProperties:
                                    x-kubernetes-int-or-string: true
                                claims:
                                  description: Devices for the container.
                                  maxItems: 32
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                        maxLength: 63
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                        description: A ResourceClaim in the namespace.
                                      request:
                                        description: "One of its requests. Default: all."
                                        type: string
                                        minLength: 1
                                        maxLength: 63
                                    required:
                                      - name
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - name
                            env:
                              description: Further environment variables for the runtime.
                              maxItems: 128
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    x-kubernetes-validations:
                                      - rule: "!self.matches('^(TF_|KUBE_|BUN_)') || self.matches('^TF_(LOG|TOKEN_)')"
                                        message: jobs.env may not set TF_*, KUBE_* or BUN_* (TF_LOG* and TF_TOKEN_* are allowed); use spec.variables for module inputs
                                    description: The variable's name.
                                  value:
                                    description: A literal value.
                                    type: string
                                  valueFrom:
                                    description: Where to read the value from.
                                    type: object
                                    properties:
                                      secretKeyRef:
                                        description: A key of a Secret labelled captf.io/variables=true.
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                            description: Its name.
                                          key:
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                            description: The key to read.
                                          optional:
                                            description: Leave the variable unset when the key is missing.
                                            type: boolean
                                        required:
                                          - name
                                          - key
                                      configMapKeyRef:
                                        description: A key of a ConfigMap.
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                            description: Its name.
                                          key:
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                            description: The key to read.
                                          optional:
                                            description: Leave the variable unset when the key is missing.
                                            type: boolean
                                        required:
                                          - name
                                          - key
                                      fieldRef:
                                        description: A field of the pod.
                                        type: object
                                        properties:
                                          apiVersion:
                                            description: The schema version that the path is written for.
                                            type: string
                                          fieldPath:
                                            type: string
                                            description: The path of the field.
                                        required:
                                          - fieldPath
                                required:
                                  - name
                            caBundleRef:
                              description: A ConfigMap of PEM certificates that the runtime and its providers also trust.
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: Its name.
                              required:
                                - name
                            securityContext:
                              description: Changes to the containers' security context.
                              type: object
                              properties:
                                runAsUser:
                                  description: The user ID. Default 65532.
                                  type: integer
                                  minimum: 0
                                runAsGroup:
                                  description: The group ID. Default 65532.
                                  type: integer
                                  minimum: 0
                                runAsNonRoot:
                                  description: Refuse to start as root. Default true.
                                  type: boolean
                                seccompProfile:
                                  description: The seccomp profile. Default RuntimeDefault.
                                  type: object
                                  properties:
                                    type:
                                      type: string
                                      enum:
                                        - RuntimeDefault
                                        - Localhost
                                        - Unconfined
                                      description: The kind of profile.
                                    localhostProfile:
                                      description: The profile on the node, for the type Localhost.
                                      type: string
                                  required:
                                    - type
                                appArmorProfile:
                                  description: The AppArmor profile.
                                  type: object
                                  properties:
                                    type:
                                      type: string
                                      enum:
                                        - RuntimeDefault
                                        - Localhost
                                        - Unconfined
                                      description: The kind of profile.
                                    localhostProfile:
                                      description: The profile on the node, for the type Localhost.
                                      type: string
                                  required:
                                    - type
                                seLinuxOptions:
                                  description: The SELinux context.
                                  type: object
                                  properties:
                                    user:
                                      description: The SELinux user.
                                      type: string
                                    role:
                                      description: The SELinux role.
                                      type: string
                                    type:
                                      description: The SELinux type.
                                      type: string
                                    level:
                                      description: The SELinux level.
                                      type: string
                                readOnlyRootFilesystem:
                                  description: Mount the image read-only. Default true.
                                  type: boolean
                                privileged:
                                  description: Must be false.
                                  type: boolean
                                  x-kubernetes-validations:
                                    - rule: "!self"
                                      message: jobs.securityContext.privileged may not be true; remove it
                                allowPrivilegeEscalation:
                                  description: Must be false.
                                  type: boolean
                                  x-kubernetes-validations:
                                    - rule: "!self"
                                      message: jobs.securityContext.allowPrivilegeEscalation may not be true; remove it
                                capabilities:
                                  description: Linux capabilities.
                                  type: object
                                  properties:
                                    add:
                                      description: Must be empty.
                                      type: array
                                      items:
                                        type: string
                                      x-kubernetes-validations:
                                        - rule: size(self) == 0
                                          message: jobs.securityContext.capabilities.add must be empty; remove it
                                    drop:
                                      description: "Has no further effect: all capabilities are dropped."
                                      type: array
                                      items:
                                        type: string
                            podSecurityContext:
                              description: Changes to the pod's security context.
                              type: object
                              properties:
                                runAsUser:
                                  description: The user ID. Default 65532.
                                  type: integer
                                  minimum: 0
                                runAsGroup:
                                  description: The group ID. Default 65532.
                                  type: integer
                                  minimum: 0
                                runAsNonRoot:
                                  description: Refuse to start as root. Default true.
                                  type: boolean
                                seccompProfile:
                                  description: The seccomp profile. Default RuntimeDefault.
                                  type: object
                                  properties:
                                    type:
                                      type: string
                                      enum:
                                        - RuntimeDefault
                                        - Localhost
                                        - Unconfined
                                      description: The kind of profile.
                                    localhostProfile:
                                      description: The profile on the node, for the type Localhost.
                                      type: string
                                  required:
                                    - type
                                appArmorProfile:
                                  description: The AppArmor profile.
                                  type: object
                                  properties:
                                    type:
                                      type: string
                                      enum:
                                        - RuntimeDefault
                                        - Localhost
                                        - Unconfined
                                      description: The kind of profile.
                                    localhostProfile:
                                      description: The profile on the node, for the type Localhost.
                                      type: string
                                  required:
                                    - type
                                seLinuxOptions:
                                  description: The SELinux context.
                                  type: object
                                  properties:
                                    user:
                                      description: The SELinux user.
                                      type: string
                                    role:
                                      description: The SELinux role.
                                      type: string
                                    type:
                                      description: The SELinux type.
                                      type: string
                                    level:
                                      description: The SELinux level.
                                      type: string
                                fsGroup:
                                  description: The group that owns the volumes. Default 65532.
                                  type: integer
                                  minimum: 0
                                fsGroupChangePolicy:
                                  description: When to change the volumes' ownership.
                                  type: string
                                  enum:
                                    - Always
                                    - OnRootMismatch
                                supplementalGroups:
                                  description: Further groups of the process.
                                  type: array
                                  items:
                                    type: integer
                                    minimum: 0
                            podLabels:
                              description: Further labels for the pod.
                              type: object
                              additionalProperties:
                                type: string
                            podAnnotations:
                              description: Further annotations for the pod.
                              type: object
                              additionalProperties:
                                type: string
                            priorityClassName:
                              description: The pod's PriorityClass.
                              type: string
                              minLength: 1
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            nodeSelector:
                              description: Labels that the node must have.
                              type: object
                              additionalProperties:
                                type: string
                            tolerations:
                              description: Taints that the pod tolerates.
                              maxItems: 64
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    description: The taint's key; empty matches all.
                                    type: string
                                  operator:
                                    description: How to compare the value.
                                    type: string
                                    enum:
                                      - Exists
                                      - Equal
                                  value:
                                    description: The taint's value.
                                    type: string
                                  effect:
                                    description: The taint's effect; empty matches all.
                                    type: string
                                  tolerationSeconds:
                                    description: How long to stay after a NoExecute taint appears.
                                    type: integer
                        drift:
                          description: As in the target.
                          type: object
                          properties:
                            intervalSeconds:
                              description: "Seconds between drift checks; 0 turns them off. Default: the manager's interval."
                              type: integer
                              minimum: 0
                              maximum: 2147483647
                            action:
                              description: What to do about drift. Default Report.
                              type: string
                              enum:
                                - Report
                                - Remediate
                        deletionPolicy:
                          description: As in the target.
                          type: string
                          enum:
                            - Destroy
                            - Retain
                        adoptRetainedState:
                          description: As in the target.
                          type: boolean
                        providerID:
                          description: As in the target.
                          type: string
                          minLength: 1
                          maxLength: 512
                        providerIDList:
                          description: As in the target.
                          maxItems: 10000
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 512
                        applyPolicy:
                          description: As in the target.
                          type: string
                          enum:
                            - Automatic
                            - Manual
                        writeOutputsToSecret:
                          description: As in the target.
                          type: object
                          properties:
                            name:
                              type: string
                              minLength: 1
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              x-kubernetes-validations:
                                - rule: "!self.startsWith('captf-') && !self.startsWith('tfstate-')"
                                  message: names that start with captf- or tfstate- are reserved for CAPTF's own Secrets; choose another
                                - rule: "!self.matches('-(kubeconfig|ca|etcd|sa|proxy|apiserver-etcd-client)$')"
                                  message: names that end in -kubeconfig, -ca, -etcd, -sa, -proxy, -apiserver-etcd-client are reserved for Cluster API's Secrets; choose another
                              description: The Secret, in this namespace. CAPTF creates it, and never overwrites one that it did not make.
                            outputs:
                              minItems: 1
                              maxItems: 64
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 253
                                pattern: ^[a-zA-Z_][a-zA-Z0-9_-]*([.][a-zA-Z0-9_.-]+)?$
                              description: Outputs of the module, or single keys of them, such as exports.vpc_id. Each is a key of the Secret.
                          required:
                            - name
                            - outputs
                        membershipRefreshIntervalSeconds:
                          description: As in the target.
                          type: integer
                          minimum: 15
                          maximum: 86400
                        version:
                          description: As in the target.
                          type: string
                          minLength: 1
                          maxLength: 256
                          x-kubernetes-validations:
                            - rule: self.matches('^v[0-9]{1,4}[.][0-9]{1,4}[.][0-9]{1,6}([-+][a-zA-Z0-9.+-]{1,200})?$')
                              message: version is not a Kubernetes version; write it as v1.34.0
                        controlPlaneEndpoint:
                          description: As in the target.
                          type: object
                          properties:
                            host:
                              description: The API server's name or address.
                              type: string
                              maxLength: 512
                            port:
                              description: The API server's port.
                              type: integer
                              minimum: 0
                              maximum: 65535
                        maxActiveJobs:
                          description: As in the target.
                          type: integer
                          minimum: 1
                          maximum: 2147483647
                        defaults:
                          description: As in the target.
                          type: object
                          properties:
                            identityRef:
                              description: "Their identity. Default: the cluster's own."
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  description: Its name.
                              required:
                                - name
                            jobs:
                              description: How their Jobs run. env merges by name and imagePullSecrets add up.
                              type: object
                              properties:
                                activeDeadlineSeconds:
                                  description: How long a Job may run. Default 3600.
                                  type: integer
                                  minimum: 1
                                  maximum: 2147483647
                                lockTimeoutSeconds:
                                  description: How long a Job waits for the state lock. Default 300.
                                  type: integer
                                  minimum: 0
                                  maximum: 2147483647
                                successfulJobsHistoryLimit:
                                  description: Successful Jobs to keep per operation. Default 3.
                                  type: integer
                                  minimum: 0
                                  maximum: 2147483647
                                failedJobsHistoryLimit:
                                  description: Failed Jobs to keep per operation. Default 3.
                                  type: integer
                                  minimum: 0
                                  maximum: 2147483647
                                serviceAccountName:
                                  description: Run as this ServiceAccount, which must be labelled captf.io/runner=true. Objects that share one can reach each other's state.
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                serviceAccountAnnotations:
                                  description: Annotations for the object's own ServiceAccount, for workload identity.
                                  type: object
                                  additionalProperties:
                                    type: string
                                imagePullSecrets:
                                  description: Secrets for pulling the images.
                                  maxItems: 32
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                        description: Its name.
                                    required:
                                      - name
                                resources:
                                  description: "Resources of the module's container. Default: 250m and 512Mi requested, 2Gi limit."
                                  type: object
                                  properties:
                                    requests:
                                      description: What the container is guaranteed.
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                    limits:
                                      description: What the container may not exceed.
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                    claims:
                                      description: Devices for the container.
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            description: A ResourceClaim in the namespace.
                                          request:
                                            description: "One of its requests. Default: all."
                                            type: string
                                            minLength: 1
                                            maxLength: 63
                                        required:
                                          - name
                                      x-kubernetes-list-type: map
                                      x-kubernetes-list-map-keys:
                                        - name
                                env:
                                  description: Further environment variables for the runtime.
                                  maxItems: 128
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        x-kubernetes-validations:
                                          - rule: "!self.matches('^(TF_|KUBE_|BUN_)') || self.matches('^TF_(LOG|TOKEN_)')"
                                            message: jobs.env may not set TF_*, KUBE_* or BUN_* (TF_LOG* and TF_TOKEN_* are allowed); use spec.variables for module inputs
                                        description: The variable's name.
                                      value:
                                        description: A literal value.
                                        type: string
                                      valueFrom:
                                        description: Where to read the value from.
                                        type: object
                                        properties:
                                          secretKeyRef:
                                            description: A key of a Secret labelled captf.io/variables=true.
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                                maxLength: 253
                                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                                description: Its name.
                                              key:
                                                type: string
                                                minLength: 1
                                                maxLength: 253
                                                description: The key to read.
                                              optional:
                                                description: Leave the variable unset when the key is missing.
                                                type: boolean
                                            required:
                                              - name
                                              - key
                                          configMapKeyRef:
                                            description: A key of a ConfigMap.
                                            type: object
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                                maxLength: 253
                                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                                description: Its name.
                                              key:
                                                type: string
                                                minLength: 1
                                                maxLength: 253
                                                description: The key to read.
                                              optional:
                                                description: Leave the variable unset when the key is missing.
                                                type: boolean
                                            required:
                                              - name
                                              - key
                                          fieldRef:
                                            description: A field of the pod.
                                            type: object
                                            properties:
                                              apiVersion:
                                                description: The schema version that the path is written for.
                                                type: string
                                              fieldPath:
                                                type: string
                                                description: The path of the field.
                                            required:
                                              - fieldPath
                                    required:
                                      - name
                                caBundleRef:
                                  description: A ConfigMap of PEM certificates that the runtime and its providers also trust.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                      description: Its name.
                                  required:
                                    - name
                                securityContext:
                                  description: Changes to the containers' security context.
                                  type: object
                                  properties:
                                    runAsUser:
                                      description: The user ID. Default 65532.
                                      type: integer
                                      minimum: 0
                                    runAsGroup:
                                      description: The group ID. Default 65532.
                                      type: integer
                                      minimum: 0
                                    runAsNonRoot:
                                      description: Refuse to start as root. Default true.
                                      type: boolean
                                    seccompProfile:
                                      description: The seccomp profile. Default RuntimeDefault.
                                      type: object
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - RuntimeDefault
                                            - Localhost
                                            - Unconfined
                                          description: The kind of profile.
                                        localhostProfile:
                                          description: The profile on the node, for the type Localhost.
                                          type: string
                                      required:
                                        - type
                                    appArmorProfile:
                                      description: The AppArmor profile.
                                      type: object
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - RuntimeDefault
                                            - Localhost
                                            - Unconfined
                                          description: The kind of profile.
                                        localhostProfile:
                                          description: The profile on the node, for the type Localhost.
                                          type: string
                                      required:
                                        - type
                                    seLinuxOptions:
                                      description: The SELinux context.
                                      type: object
                                      properties:
                                        user:
                                          description: The SELinux user.
                                          type: string
                                        role:
                                          description: The SELinux role.
                                          type: string
                                        type:
                                          description: The SELinux type.
                                          type: string
                                        level:
                                          description: The SELinux level.
                                          type: string
                                    readOnlyRootFilesystem:
                                      description: Mount the image read-only. Default true.
                                      type: boolean
                                    privileged:
                                      description: Must be false.
                                      type: boolean
                                      x-kubernetes-validations:
                                        - rule: "!self"
                                          message: jobs.securityContext.privileged may not be true; remove it
                                    allowPrivilegeEscalation:
                                      description: Must be false.
                                      type: boolean
                                      x-kubernetes-validations:
                                        - rule: "!self"
                                          message: jobs.securityContext.allowPrivilegeEscalation may not be true; remove it
                                    capabilities:
                                      description: Linux capabilities.
                                      type: object
                                      properties:
                                        add:
                                          description: Must be empty.
                                          type: array
                                          items:
                                            type: string
                                          x-kubernetes-validations:
                                            - rule: size(self) == 0
                                              message: jobs.securityContext.capabilities.add must be empty; remove it
                                        drop:
                                          description: "Has no further effect: all capabilities are dropped."
                                          type: array
                                          items:
                                            type: string
                                podSecurityContext:
                                  description: Changes to the pod's security context.
                                  type: object
                                  properties:
                                    runAsUser:
                                      description: The user ID. Default 65532.
                                      type: integer
                                      minimum: 0
                                    runAsGroup:
                                      description: The group ID. Default 65532.
                                      type: integer
                                      minimum: 0
                                    runAsNonRoot:
                                      description: Refuse to start as root. Default true.
                                      type: boolean
                                    seccompProfile:
                                      description: The seccomp profile. Default RuntimeDefault.
                                      type: object
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - RuntimeDefault
                                            - Localhost
                                            - Unconfined
                                          description: The kind of profile.
                                        localhostProfile:
                                          description: The profile on the node, for the type Localhost.
                                          type: string
                                      required:
                                        - type
                                    appArmorProfile:
                                      description: The AppArmor profile.
                                      type: object
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - RuntimeDefault
                                            - Localhost
                                            - Unconfined
                                          description: The kind of profile.
                                        localhostProfile:
                                          description: The profile on the node, for the type Localhost.
                                          type: string
                                      required:
                                        - type
                                    seLinuxOptions:
                                      description: The SELinux context.
                                      type: object
                                      properties:
                                        user:
                                          description: The SELinux user.
                                          type: string
                                        role:
                                          description: The SELinux role.
                                          type: string
                                        type:
                                          description: The SELinux type.
                                          type: string
                                        level:
                                          description: The SELinux level.
                                          type: string
                                    fsGroup:
                                      description: The group that owns the volumes. Default 65532.
                                      type: integer
                                      minimum: 0
                                    fsGroupChangePolicy:
                                      description: When to change the volumes' ownership.
                                      type: string
                                      enum:
                                        - Always
                                        - OnRootMismatch
                                    supplementalGroups:
                                      description: Further groups of the process.
                                      type: array
                                      items:
                                        type: integer
                                        minimum: 0
                                podLabels:
                                  description: Further labels for the pod.
                                  type: object
                                  additionalProperties:
                                    type: string
                                podAnnotations:
                                  description: Further annotations for the pod.
                                  type: object
                                  additionalProperties:
                                    type: string
                                priorityClassName:
                                  description: The pod's PriorityClass.
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                nodeSelector:
                                  description: Labels that the node must have.
                                  type: object
                                  additionalProperties:
                                    type: string
                                tolerations:
                                  description: Taints that the pod tolerates.
                                  maxItems: 64
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        description: The taint's key; empty matches all.
                                        type: string
                                      operator:
                                        description: How to compare the value.
                                        type: string
                                        enum:
                                          - Exists
                                          - Equal
                                      value:
                                        description: The taint's value.
                                        type: string
                                      effect:
                                        description: The taint's effect; empty matches all.
                                        type: string
                                      tolerationSeconds:
                                        description: How long to stay after a NoExecute taint appears.
                                        type: integer
                            drift:
                              description: Their drift checks.
                              type: object
                              properties:
                                intervalSeconds:
                                  description: "Seconds between drift checks; 0 turns them off. Default: the manager's interval."
                                  type: integer
                                  minimum: 0
                                  maximum: 2147483647
                                action:
                                  description: What pools do about drift. Default Report.
                                  type: string
                                  enum:
                                    - Report
                                    - Remediate
                            remediation:
                              description: Fills each field of remediation that a machine leaves unset.
                              type: object
                              properties:
                                annotateMachine:
                                  description: Ask Cluster API to replace an unhealthy instance. Default false.
                                  type: boolean
                                unhealthyThreshold:
                                  description: Unhealthy samples in a row before asking. Default 3.
                                  type: integer
                                  minimum: 1
                                  maximum: 100
                                healthCheckIntervalSeconds:
                                  description: Seconds between health samples. Default 300.
                                  type: integer
                                  minimum: 60
                                  maximum: 86400
                            membershipRefreshIntervalSeconds:
                              description: For pools that set none. Default 60.
                              type: integer
                              minimum: 15
                              maximum: 86400
                            deletionPolicy:
                              description: Their deletion policy.
                              type: string
                              enum:
                                - Destroy
                                - Retain
                      required:
                        - source
                    labels:
                      description: All of the target's labels.
                      type: object
                      additionalProperties:
                        type: string
                    cluster:
                      description: All that a module gets from the Cluster.
                      type: object
                      properties:
                        version:
                          description: Its spec.topology.version.
                          type: string
                          minLength: 1
                          maxLength: 256
                        controlPlaneEndpoint:
                          description: Its spec.controlPlaneEndpoint.
                          type: object
                          properties:
                            host:
                              description: The API server's name or address.
                              type: string
                              maxLength: 512
                            port:
                              description: The API server's port.
                              type: integer
                              minimum: 0
                              maximum: 65535
                        clusterNetwork:
                          description: Its spec.clusterNetwork.
                          type: object
                          properties:
                            pods:
                              description: The network of the pods.
                              type: object
                              properties:
                                cidrBlocks:
                                  description: The ranges.
                                  maxItems: 100
                                  type: array
                                  items:
                                    type: string
                                    minLength: 1
                                    maxLength: 43
                            services:
                              description: The network of the Services.
                              type: object
                              properties:
                                cidrBlocks:
                                  description: The ranges.
                                  maxItems: 100
                                  type: array
                                  items:
                                    type: string
                                    minLength: 1
                                    maxLength: 43
                            serviceDomain:
                              description: The domain of the Services.
                              type: string
                              minLength: 1
                              maxLength: 253
                            apiServerPort:
                              description: The API server's port.
                              type: integer
                              minimum: 1
                              maximum: 65535
                    machinePool:
                      description: All that a module gets from the MachinePool, apart from the bootstrap data.
                      type: object
                      properties:
                        replicas:
                          description: Its spec.replicas.
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                        failureDomains:
                          description: Its spec.failureDomains.
                          maxItems: 100
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 256
                        version:
                          description: Its spec.template.spec.version.
                          type: string
                          minLength: 1
                          maxLength: 256
                        nodeLabels:
                          description: Its spec.template.metadata.labels.
                          type: object
                          additionalProperties:
                            type: string
                        minSize:
                          description: The autoscaler's annotation for the least size.
                          type: string
                          maxLength: 64
                        maxSize:
                          description: The autoscaler's annotation for the greatest size.
                          type: string
                          maxLength: 64
                    configMaps:
                      description: ConfigMaps that variablesFrom names.
                      maxItems: 16
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: Its name.
                          labels:
                            description: All of its labels.
                            type: object
                            additionalProperties:
                              type: string
                          data:
                            description: All of its data.
                            type: object
                            additionalProperties:
                              type: string
                          binaryData:
                            description: All of its binaryData.
                            type: object
                            additionalProperties:
                              type: string
                        required:
                          - name
                    exportsFrom:
                      description: A finished preview of the target's TerraformCluster, whose new exports to plan with.
                      type: object
                      properties:
                        name:
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          description: Its name.
                      required:
                        - name
                unrestricted:
                  description: Allows another repository, identity, pod or source of variables. It needs the RBAC verb update on the target.
                  type: boolean
                ttlSeconds:
                  description: Seconds from its creation until the preview is deleted. Default 86400.
                  type: integer
                  minimum: 1
                  maximum: 604800
              required:
                - target
              description: The desired state.
            status:
              description: What was last observed. It is rebuilt when lost.
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Pending
                    - Running
                    - Unchanged
                    - Planned
                    - Refused
                    - Failed
                  description: All but Pending and Running are final. Refused means that the change needs spec.unrestricted.
                message:
                  description: What it waits for, or why there is no plan.
                  type: string
                notes:
                  description: What else a reviewer must know.
                  type: array
                  items:
                    type: string
                job:
                  description: The Job that plans.
                  type: string
                startTime:
                  description: When the Job was started.
                  type: string
                  format: date-time
                image:
                  description: The image that it runs.
                  type: string
                inputsHash:
                  description: The inputs that it plans, without the bootstrap data.
                  type: string
                approvable:
                  description: Whether the real plan can be expected to have the same hash, and no policy denies it.
                  type: boolean
                needsApproval:
                  description: Whether the real plan would wait for approval.
                  type: boolean
                plan:
                  description: The plan.
                  type: object
                  properties:
                    add:
                      description: Resources to create.
                      type: integer
                      minimum: 0
                    change:
                      description: Resources to update in place.
                      type: integer
                      minimum: 0
                    destroy:
                      description: Resources to delete.
                      type: integer
                      minimum: 0
                    resources:
                      description: "The first of them, each as: address (action)."
                      maxItems: 50
                      type: array
                      items:
                        type: string
                    planHash:
                      type: string
                      description: What an approval must name.
                    inputsHash:
                      type: string
                      description: The inputs that were planned, without the bootstrap data.
                    imageDigest:
                      description: The digest that made the plan, and that an approved apply runs.
                      type: string
                    changesHash:
                      description: Equal for plans with the same resources, actions and changed attributes. It covers no values.
                      type: string
                    job:
                      type: string
                      description: The Job that made the plan.
                    forget:
                      description: Resources that leave the state and are not deleted.
                      type: integer
                      minimum: 0
                    recreate:
                      description: Those of add that the state lists and the provider no longer finds.
                      type: integer
                      minimum: 0
                    unrecognized:
                      description: Changes with an action that CAPTF does not know.
                      type: integer
                      minimum: 0
                    outputChanges:
                      description: Outputs that change.
                      type: integer
                      minimum: 0
                    truncated:
                      description: Whether resources leaves some out.
                      type: boolean
                    verdicts:
                      description: What the rules of policies say of it, the most severe first.
                      maxItems: 10
                      type: array
                      items:
                        type: object
                        properties:
                          policy:
                            type: string
                            maxLength: 253
                            description: The TerraformPolicy.
                          rule:
                            type: string
                            maxLength: 63
                            description: Its rule.
                          action:
                            type: string
                            enum:
                              - Deny
                              - Error
                              - RequireApproval
                              - Warn
                            description: The rule's action, or Error if it could not be compiled or evaluated.
                          message:
                            type: string
                            maxLength: 256
                            description: The rule's message or its error, with secrets masked.
                        required:
                          - policy
                          - rule
                          - action
                          - message
                    createdAt:
                      type: string
                      format: date-time
                      description: When the plan was made.
                  required:
                    - planHash
                    - inputsHash
                    - job
                    - createdAt
                text:
                  description: The plan's text, with secrets masked, and deletions and replacements first.
                  type: string
                exports:
                  description: What the plan does to the exports and failure domains of a cluster. Unknown ones are known only after the apply.
                  type: string
                  enum:
                    - Unchanged
                    - Changed
                    - Unknown
              required:
                - phase
          required:
            - spec
          description: The plan that a change to a cluster, control plane or pool would have. It changes nothing, and expires.
