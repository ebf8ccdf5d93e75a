# Generated from lib/api by: npm run generate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: terraformnobootstraps.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: TerraformNoBootstrap
    listKind: TerraformNoBootstrapList
    plural: terraformnobootstraps
    singular: terraformnobootstrap
    categories:
      - cluster-api
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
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
              default: {}
              description: The desired state.
              type: object
            status:
              description: What was last observed. It is rebuilt when lost.
              default: {}
              type: object
              properties:
                dataSecretName:
                  default: ""
                  description: Always empty.
                  type: string
                  maxLength: 0
                initialization:
                  description: Tells Cluster API not to wait.
                  default: {}
                  type: object
                  properties:
                    dataSecretCreated:
                      default: true
                      description: Always true.
                      type: boolean
          description: The bootstrap config of a MachinePool that takes no bootstrap data, such as a managed node group.
