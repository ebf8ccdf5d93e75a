# Generated from lib/api by: npm run generate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: terraformpolicies.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Cluster
  names:
    kind: TerraformPolicy
    listKind: TerraformPolicyList
    plural: terraformpolicies
    singular: terraformpolicy
    categories:
      - cluster-api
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
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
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
                namespaces:
                  description: "The namespaces that it covers: the union of list and selector. Left out, it covers all."
                  type: object
                  properties:
                    list:
                      description: Namespaces, by name.
                      minItems: 1
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 63
                    selector:
                      description: Namespaces, by label.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must have these values.
                          type: object
                          additionalProperties:
                            type: string
                        matchExpressions:
                          description: Tests that must all pass.
                          maxItems: 32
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
                              - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                message: In and NotIn need values, and the other operators take none
                  x-kubernetes-validations:
                    - rule: has(self.list) || has(self.selector)
                      message: "namespaces: {} is ambiguous; leave it out to select every namespace"
                objectSelector:
                  description: The objects that it covers there, by their own labels. Left out, it covers all.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that must have these values.
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      description: Tests that must all pass.
                      maxItems: 32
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
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values, and the other operators take none
                rules:
                  description: The rules that each plan is checked by.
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
                        description: The rule's name.
                      when:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: CEL over plan and object. The rule gives its action if this is true.
                      action:
                        type: string
                        enum:
                          - Deny
                          - RequireApproval
                          - Warn
                        description: What happens to such a plan.
                      message:
                        type: string
                        minLength: 1
                        maxLength: 256
                        description: What is wrong, and what to do about it.
                      messageExpression:
                        description: CEL that gives a string to show in place of message.
                        type: string
                        minLength: 1
                        maxLength: 4096
                    required:
                      - name
                      - when
                      - action
                      - message
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                windows:
                  description: When changes may be applied.
                  maxItems: 16
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        description: The window's name.
                      type:
                        type: string
                        enum:
                          - Allow
                          - Freeze
                        description: Whether changes are made only inside it, or never inside it.
                      schedule:
                        type: string
                        minLength: 1
                        maxLength: 128
                        description: When it begins, as a cron schedule of five fields.
                      duration:
                        type: string
                        minLength: 1
                        maxLength: 16
                        pattern: ^([0-9]{1,5}h)?([0-9]{1,5}m)?$
                        description: How long it lasts, in hours and minutes, such as 4h or 1h30m.
                      timeZone:
                        description: The time zone of the schedule, such as Europe/Berlin. Default UTC.
                        type: string
                        minLength: 1
                        maxLength: 64
                    required:
                      - name
                      - type
                      - schedule
                      - duration
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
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
                failures:
                  description: The first of the objects whose apply is held because a rule could not be evaluated on their plan.
                  maxItems: 10
                  type: array
                  items:
                    type: object
                    properties:
                      namespace:
                        type: string
                        description: The object's namespace.
                      object:
                        type: string
                        description: The object, as kind/name.
                      rule:
                        type: string
                        description: The rule. The object's status has the error.
                    required:
                      - namespace
                      - object
                      - rule
          required:
            - spec
          description: Rules that plans are checked by, and the times at which changes may be applied.
