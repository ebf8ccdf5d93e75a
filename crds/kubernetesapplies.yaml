# Generated from lib/api by: npm run generate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kubernetesapplies.addons.captf.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
spec:
  group: addons.captf.io
  scope: Namespaced
  names:
    kind: KubernetesApply
    listKind: KubernetesApplyList
    plural: kubernetesapplies
    singular: kubernetesapply
    categories:
      - cluster-api
    shortNames:
      - kapp
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Cluster
          type: string
          jsonPath: .spec.clusterName
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Applied
          type: date
          jsonPath: .status.lastApplyTime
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
                clusterName:
                  type: string
                  minLength: 1
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: clusterName cannot change; create another add-on for that cluster
                  description: The Cluster, in the same namespace, to apply to.
                yaml:
                  description: The manifests.
                  type: string
                yamlFrom:
                  description: Further manifests, in the same namespace. A change applies again.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      configMapRef:
                        description: A ConfigMap labelled addons.captf.io/source=true.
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
                        description: A Secret with that label. Only the kinds and names of its objects are shown.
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
                      key:
                        description: "The key to read. Default: all, in the order of their names."
                        type: string
                        minLength: 1
                        maxLength: 253
                    x-kubernetes-validations:
                      - rule: has(self.configMapRef) != has(self.secretRef)
                        message: a yamlFrom entry needs exactly one of configMapRef and secretRef
                substitute:
                  description: Put the values of the Cluster and its exports into the manifests and commands.
                  type: boolean
                dependsOn:
                  description: Add-ons of the same cluster, or their sets. They must be ready first, and are removed last.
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
                applyCmd:
                  description: A command that applies, and prints the YAML of what it applied. It must be safe to repeat.
                  type: object
                  properties:
                    args:
                      minItems: 1
                      type: array
                      items:
                        type: string
                      description: The program and its arguments. No shell reads them.
                    dir:
                      description: "The working directory. Default: that of the image, or of the file on a workstation."
                      type: string
                    env:
                      description: Further variables, each as NAME=value.
                      type: array
                      items:
                        type: string
                        pattern: ^[^=]+=
                  required:
                    - args
                deleteCmd:
                  description: A command that removes the add-on, in place of deleting what was applied.
                  type: object
                  properties:
                    args:
                      minItems: 1
                      type: array
                      items:
                        type: string
                      description: The program and its arguments. No shell reads them.
                    dir:
                      description: "The working directory. Default: that of the image, or of the file on a workstation."
                      type: string
                    env:
                      description: Further variables, each as NAME=value.
                      type: array
                      items:
                        type: string
                        pattern: ^[^=]+=
                  required:
                    - args
                timeout:
                  description: How long an apply or a removal may take. Default 30s.
                  type: string
                  maxLength: 32
                  pattern: ^([0-9]+([.][0-9]+)?(ms|s|m|h))+$
                imageMaps:
                  description: The ImageMaps that must resolve first. A new image applies again.
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                imageLocators:
                  description: Where images are, beyond the containers of built-in kinds.
                  maxItems: 100
                  type: array
                  items:
                    type: object
                    properties:
                      objectSelector:
                        type: object
                        properties:
                          apiVersionRegexp:
                            description: Matches a part of the apiVersion, in any letter case.
                            type: string
                            maxLength: 512
                          kindRegexp:
                            description: Matches a part of the kind, in any letter case.
                            type: string
                            maxLength: 512
                          nameRegexp:
                            description: Matches a part of the name, in any letter case.
                            type: string
                            maxLength: 512
                          namespaceRegexp:
                            description: Matches a part of the namespace, in any letter case.
                            type: string
                            maxLength: 512
                        description: The objects to look in, by RE2 expressions.
                      path:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Where the image is, in kubectl's JSONPath, such as {.spec.image}.
                      object:
                        description: Set when the path leads to an object and not to a string.
                        type: object
                        properties:
                          repoField:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: The field that holds the repository.
                          tagField:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: The field that holds the tag.
                        required:
                          - repoField
                          - tagField
                    required:
                      - objectSelector
                      - path
                discoveryStrategy:
                  description: selectors-only finds pods by extraSelectors alone.
                  type: string
                  enum:
                    - ""
                    - default
                    - selectors-only
                kubernetesDiscoveryTemplateSpec:
                  description: How pods are found, beyond their owner references.
                  type: object
                  properties:
                    extraSelectors:
                      description: Pods that count though nothing applied owns them.
                      maxItems: 100
                      type: array
                      items:
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must have these values.
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            description: Tests that must all pass.
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  description: The label.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How to test it.
                                values:
                                  description: The values, for In and NotIn.
                                  type: array
                                  items:
                                    type: string
                              required:
                                - key
                                - operator
                podLogStreamTemplateSpec:
                  description: Which logs ctl streams.
                  type: object
                  properties:
                    sinceTime:
                      description: Show only what was logged after this.
                      type: string
                      format: date-time
                    onlyContainers:
                      description: Show only these containers.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 253
                    ignoreContainers:
                      description: Show all but these containers.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 253
                portForwardTemplateSpec:
                  description: What ctl forwards, to the newest running pod.
                  type: object
                  properties:
                    forwards:
                      minItems: 1
                      maxItems: 100
                      type: array
                      items:
                        type: object
                        properties:
                          containerPort:
                            type: integer
                            minimum: 1
                            maximum: 65535
                            description: The pod's port.
                          localPort:
                            description: The workstation's port. 0, the default, picks a free one.
                            type: integer
                            minimum: 0
                            maximum: 65535
                          host:
                            description: The address to listen on. Any but a loopback one needs a flag of ctl.
                            type: string
                            maxLength: 253
                          name:
                            description: What to call it.
                            type: string
                            maxLength: 253
                          path:
                            description: The path of the link that is shown.
                            type: string
                            maxLength: 2048
                        required:
                          - containerPort
                      description: The ports.
                  required:
                    - forwards
                restartOn:
                  description: What applies again though nothing has changed.
                  type: object
                  properties:
                    fileWatches:
                      description: FileWatch documents. Only a workstation has those.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 253
                    uiButtons:
                      description: Names for captf ctl addon trigger, and keys on a workstation.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 253
                disableSource:
                  description: ConfigMaps in the same namespace that switch the add-on off, which removes what it applied.
                  type: object
                  properties:
                    configMap:
                      description: Disables it.
                      type: object
                      properties:
                        name:
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          description: The ConfigMap.
                        key:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The key that holds true to disable, or false.
                      required:
                        - name
                        - key
                    everyConfigMap:
                      description: Disables it when all of them say so.
                      maxItems: 20
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: The ConfigMap.
                          key:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: The key that holds true to disable, or false.
                        required:
                          - name
                          - key
                commandImage:
                  description: The image that applyCmd and deleteCmd run in.
                  type: string
                  minLength: 1
                  maxLength: 512
                jobs:
                  description: How the commands' Jobs run.
                  type: object
                  properties:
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
                    priorityClassName:
                      description: The pod's PriorityClass.
                      type: string
                      minLength: 1
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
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
              required:
                - clusterName
              x-kubernetes-validations:
                - rule: (size(self.?yaml.orValue('')) > 0 || size(self.?yamlFrom.orValue([])) > 0) != has(self.applyCmd)
                  message: set exactly one of yaml and applyCmd; yamlFrom counts as yaml
                - rule: has(self.commandImage) || !(has(self.applyCmd) || has(self.deleteCmd))
                  message: applyCmd and deleteCmd run in a Job; name its image in commandImage
              description: The desired state.
            status:
              description: What was last observed. It is rebuilt when lost.
              default:
                observedGeneration: 0
              type: object
              properties:
                observedGeneration:
                  description: The generation that was last reconciled.
                  type: integer
                  minimum: 0
                conditions:
                  description: The latest observations of this object.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        minLength: 1
                        maxLength: 316
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: Why, as one word for programs.
                      message:
                        type: string
                        maxLength: 32768
                        description: Why, and what to do next.
                      observedGeneration:
                        description: The generation that this condition is about.
                        type: integer
                        minimum: 0
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: atomic
                appliedInputHash:
                  description: A hash, in base64, of the spec, sources, images and values of the last apply, also if that failed.
                  type: string
                revision:
                  description: The annotation addons.captf.io/revision that the conditions are about.
                  type: string
                lastApplyStartTime:
                  description: When the last apply that has ended began.
                  type: string
                  format: date-time
                lastApplyTime:
                  description: When it ended.
                  type: string
                  format: date-time
                error:
                  description: Why it failed.
                  type: string
                resultYAML:
                  description: What it applied, with UIDs and without the data of Secrets. Above 256 KiB, and for what came from a Secret or holds a sensitive value, only the identities.
                  type: string
                disableStatus:
                  description: Whether the add-on is switched off.
                  type: object
                  properties:
                    state:
                      type: string
                      enum:
                        - Enabled
                        - Disabled
                        - Error
                      description: What the disableSource says.
                    disabled:
                      type: boolean
                      description: Whether the add-on is off. An Error leaves this as it was.
                    reason:
                      type: string
                      description: Why.
                    lastUpdateTime:
                      type: string
                      format: date-time
                      description: When this last changed.
                  required:
                    - state
                    - disabled
                    - reason
                    - lastUpdateTime
          required:
            - spec
          description: Manifests that are kept applied to a workload cluster.
