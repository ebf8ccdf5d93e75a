# Generated from lib/api by: npm run generate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: terraformstatestores.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Cluster
  names:
    kind: TerraformStateStore
    listKind: TerraformStateStoreList
    plural: terraformstatestores
    singular: terraformstatestore
    categories:
      - cluster-api
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Bucket
          type: string
          jsonPath: .spec.bucket
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Up-to-date
          type: string
          jsonPath: .status.conditions[?(@.type=="UpToDate")].status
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
                bucket:
                  type: string
                  minLength: 1
                  maxLength: 63
                  pattern: ^[a-z0-9][a-z0-9.-]*[a-z0-9]$
                  description: The bucket, which must exist.
                prefix:
                  description: The folder in the bucket. Management clusters that take over from each other must share it.
                  type: string
                  minLength: 1
                  maxLength: 200
                  pattern: ^([\w-][\w.-]*\/)*([\w-][\w.-]*)?$
                region:
                  description: The bucket's region. Default us-east-1.
                  type: string
                  minLength: 1
                  maxLength: 64
                  pattern: ^[\w-]+$
                endpoint:
                  description: "The server, such as https://minio.example:9000. Default: Amazon S3 in that region."
                  type: string
                  minLength: 1
                  maxLength: 512
                  pattern: ^https?:\/\/[\w.:[\]-]+\/?$
                credentialsSecretRef:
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
                  description: A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and perhaps AWS_SESSION_TOKEN.
                keySecretRef:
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
                  description: A Secret with private keys of age. Copies are encrypted for those under key, and decrypted with those under any name.
                retention:
                  description: When old copies are deleted. The newest copy of a live state never is.
                  type: object
                  properties:
                    count:
                      description: The most copies of one state. Default 20.
                      type: integer
                      minimum: 1
                      maximum: 500
                    days:
                      description: The greatest age of a copy. Default 30.
                      type: integer
                      minimum: 1
                      maximum: 36500
              required:
                - bucket
                - credentialsSecretRef
                - keySecretRef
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
          required:
            - spec
          x-kubernetes-validations:
            - rule: self.metadata.name == 'default'
              message: there can be one TerraformStateStore, and its name is default
          description: A bucket that gets an encrypted copy of every state and cluster, to recover them from.
