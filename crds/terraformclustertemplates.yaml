# Generated from lib/api by: npm run generate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: terraformclustertemplates.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: TerraformClusterTemplate
    listKind: TerraformClusterTemplateList
    plural: terraformclustertemplates
    singular: terraformclustertemplate
    categories:
      - cluster-api
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Image
          type: string
          jsonPath: .spec.template.spec.source.image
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
                template:
                  type: object
                  properties:
                    metadata:
                      description: Metadata for each object.
                      type: object
                      properties:
                        labels:
                          description: Labels for each object.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Annotations for each object.
                          type: object
                          additionalProperties:
                            type: string
                    spec:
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
                          description: The identity.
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
                          description: Values for the module's own variables. They win over variablesFrom.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          maxProperties: 256
                        variablesFrom:
                          description: Sources of variables, one variable per key. A later source wins.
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
                          description: How this object's Jobs run.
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
                          description: Drift checks.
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
                          description: Whether deleting the object destroys its infrastructure. Default Destroy.
                          type: string
                          enum:
                            - Destroy
                            - Retain
                        adoptRetainedState:
                          description: Take over the state that an earlier object of this name retained.
                          type: boolean
                        controlPlaneEndpoint:
                          description: Where the workload cluster's API server answers. Set it yourself, or leave it to the module.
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
                        applyPolicy:
                          description: Manual makes every change wait for approval. Default Automatic.
                          type: string
                          enum:
                            - Automatic
                            - Manual
                        writeOutputsToSecret:
                          description: Keeps outputs of the module in a Secret. Changing it starts no apply.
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
                        maxActiveJobs:
                          description: "How many Jobs the cluster and its members may run at once. Default: the manager's --cluster-max-active-jobs."
                          type: integer
                          minimum: 1
                          maximum: 2147483647
                        defaults:
                          description: Defaults for the cluster's control plane, machines and pools, never for the cluster itself.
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
                      description: The spec of each object. It cannot change.
                  required:
                    - spec
                  description: What each TerraformCluster starts as.
              required:
                - template
              description: The desired state.
          required:
            - spec
          description: A template from which Cluster API creates TerraformClusters.
