# Generated from lib/api by: npm run generate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: terraformnobootstraptemplates.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: TerraformNoBootstrapTemplate
    listKind: TerraformNoBootstrapTemplateList
    plural: terraformnobootstraptemplates
    singular: terraformnobootstraptemplate
    categories:
      - cluster-api
  versions:
    - name: v1alpha1
      served: true
      storage: true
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
              description: The desired state.
              default: {}
              type: object
              properties:
                template:
                  description: What each TerraformNoBootstrap starts as.
                  default: {}
                  type: object
                  properties:
                    spec:
                      default: {}
                      description: It has no fields.
                      type: object
          description: What a ClusterClass names as the bootstrap template of a MachinePool that takes no bootstrap data.
