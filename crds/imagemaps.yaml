# Generated from lib/api by: npm run generate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imagemaps.addons.captf.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
spec:
  group: addons.captf.io
  scope: Namespaced
  names:
    kind: ImageMap
    listKind: ImageMapList
    plural: imagemaps
    singular: imagemap
    categories:
      - cluster-api
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Selector
          type: string
          jsonPath: .spec.selector
        - name: Image
          type: string
          jsonPath: .status.image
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
                selector:
                  type: string
                  minLength: 1
                  maxLength: 512
                  description: The repository whose references are replaced.
                matchExact:
                  description: Replace only references that equal the selector, tag included.
                  type: boolean
                image:
                  description: An image for the manager to resolve to a digest, now and every --sync-period.
                  type: string
                  minLength: 1
                  maxLength: 512
                imagePullSecrets:
                  description: Logins for that.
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
                    required:
                      - name
              required:
                - selector
              description: The desired state.
            status:
              description: What was last observed. It is rebuilt when lost.
              type: object
              properties:
                image:
                  description: What replaces the matches. Without spec.image, a pipeline sets it.
                  type: string
                  minLength: 1
                  maxLength: 1024
                observedGeneration:
                  description: The generation whose spec.image this came from.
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
          required:
            - spec
          description: The image that add-ons run in place of those of a repository.
