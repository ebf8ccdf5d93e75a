# Generated from lib/api by: npm run generate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: terraformclusteridentities.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Cluster
  names:
    kind: TerraformClusterIdentity
    listKind: TerraformClusterIdentityList
    plural: terraformclusteridentities
    singular: terraformclusteridentity
    categories:
      - cluster-api
    shortNames:
      - tfci
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Secret
          type: string
          jsonPath: .spec.secretRef.name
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
                type:
                  description: How the credentials are given. Secret needs secretRef.
                  type: string
                  enum:
                    - Secret
                secretRef:
                  description: The Secret whose keys Jobs get as environment variables and as files. Leave it out with workload identity.
                  type: object
                  properties:
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: Its name.
                    namespace:
                      type: string
                      minLength: 1
                      maxLength: 63
                      description: Its namespace.
                  required:
                    - name
                    - namespace
                requiredKeys:
                  description: Keys that the Secret must have, if only with an empty value. No Job starts while one is missing.
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                  x-kubernetes-list-type: set
                allowedNamespaces:
                  description: "Who may use this identity: the union of list and selector. Left out, nobody may."
                  type: object
                  properties:
                    list:
                      description: Namespaces, by name.
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 63
                    selector:
                      description: Namespaces, by label. An empty selector allows all.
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
                  x-kubernetes-validations:
                    - rule: has(self.list) || has(self.selector)
                      message: "allowedNamespaces: {} is ambiguous; leave it out to allow no namespace, or write selector: {} to allow all"
              x-kubernetes-validations:
                - rule: "!has(self.type) || has(self.secretRef)"
                  message: "type: Secret needs secretRef; for workload identity, leave both out"
                - rule: "!has(self.requiredKeys) || size(self.requiredKeys) == 0 || has(self.secretRef)"
                  message: requiredKeys needs secretRef, the Secret that must have them
              description: The desired state.
            status:
              description: What was last observed. It is rebuilt when lost.
              type: object
              properties:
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
                namespaces:
                  description: The namespaces that hold a copy of the Secret.
                  type: array
                  items:
                    type: string
          required:
            - spec
          description: Credentials for modules, and the namespaces that may use them.
