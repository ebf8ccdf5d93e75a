# The class chooses the modules. Each cluster brings an identity and the modules' variables.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: terraform
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: TerraformClusterTemplate
      name: terraform
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: terraform-control-plane
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
        kind: TerraformMachineTemplate
        name: terraform-control-plane
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            name: terraform-worker
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
            kind: TerraformMachineTemplate
            name: terraform-worker
  variables:
    - name: identity
      required: true
      schema:
        openAPIV3Schema:
          description: The TerraformClusterIdentity to run with.
          type: string
          minLength: 1
    - name: clusterVariables
      required: false
      schema:
        openAPIV3Schema:
          description: The variables of the cluster's module.
          type: object
          x-kubernetes-preserve-unknown-fields: true
          default: {}
    - name: controlPlaneVariables
      required: false
      schema:
        openAPIV3Schema:
          description: The variables of the control plane machines' module.
          type: object
          x-kubernetes-preserve-unknown-fields: true
          default: {}
    - name: workerVariables
      required: false
      schema:
        openAPIV3Schema:
          description: The variables of the workers' module.
          type: object
          x-kubernetes-preserve-unknown-fields: true
          default: {}
  patches:
    - name: cluster
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
            kind: TerraformClusterTemplate
            matchResources:
              infrastructureCluster: true
          jsonPatches:
            - op: add
              path: /spec/template/spec/identityRef
              valueFrom:
                template: "name: {{ quote .identity }}"
            - op: add
              path: /spec/template/spec/variables
              valueFrom:
                variable: clusterVariables
    - name: controlPlane
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
            kind: TerraformMachineTemplate
            matchResources:
              controlPlane: true
          jsonPatches:
            - op: add
              path: /spec/template/spec/variables
              valueFrom:
                variable: controlPlaneVariables
    - name: workers
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
            kind: TerraformMachineTemplate
            matchResources:
              machineDeploymentClass:
                names: [worker]
          jsonPatches:
            - op: add
              path: /spec/template/spec/variables
              valueFrom:
                variable: workerVariables
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformClusterTemplate
metadata:
  name: terraform
spec:
  template:
    spec:
      source:
        image: "${TERRAFORM_CLUSTER_IMAGE}"
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: terraform-control-plane
spec:
  template:
    spec:
      kubeadmConfigSpec:
        initConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
              - { name: cloud-provider, value: external }
        joinConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
              - { name: cloud-provider, value: external }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformMachineTemplate
metadata:
  name: terraform-control-plane
spec:
  template:
    spec:
      source:
        image: "${TERRAFORM_MACHINE_IMAGE}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformMachineTemplate
metadata:
  name: terraform-worker
spec:
  template:
    spec:
      source:
        image: "${TERRAFORM_MACHINE_IMAGE}"
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: terraform-worker
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            - { name: cloud-provider, value: external }
