# An EKS control plane and a managed node group.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    services:
      cidrBlocks: ["${SERVICE_CIDR:=172.20.0.0/16}"]
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: TerraformCluster
    name: "${CLUSTER_NAME}"
  controlPlaneRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: TerraformControlPlane
    name: "${CLUSTER_NAME}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformCluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  source:
    image: "${MODULE_REGISTRY}/aws-eks-network:${MODULE_TAG:=v1}"
  identityRef:
    name: "${TERRAFORM_IDENTITY_NAME:=aws}"
  variables:
    region: "${AWS_REGION}"
    zones: ${AWS_ZONES}
  # A Job that lacks its own credentials must fail, and not take those of the node that it runs on.
  jobs:
    env:
      - { name: AWS_EC2_METADATA_DISABLED, value: "true" }
  defaults:
    jobs:
      # The provider waits up to an hour for an upgrade, and must be the first to give up.
      activeDeadlineSeconds: 5400
      env:
        - { name: AWS_EC2_METADATA_DISABLED, value: "true" }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformControlPlane
metadata:
  name: "${CLUSTER_NAME}"
spec:
  version: "${KUBERNETES_VERSION}"
  source:
    image: "${MODULE_REGISTRY}/aws-eks-control-plane:${MODULE_TAG:=v1}"
  variables:
    api_allowed_cidrs: ${API_ALLOWED_CIDRS}
    admin_principal_arns: ${EKS_ADMIN_ARNS:=[]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${WORKER_MACHINE_COUNT}
  template:
    metadata:
      labels:
        node.cluster.x-k8s.io/pool: workers
    spec:
      clusterName: "${CLUSTER_NAME}"
      version: "${KUBERNETES_VERSION}"
      # EKS joins the nodes itself.
      bootstrap:
        dataSecretName: ""
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: TerraformMachinePool
        name: "${CLUSTER_NAME}-workers"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformMachinePool
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  source:
    image: "${MODULE_REGISTRY}/aws-eks-node-group:${MODULE_TAG:=v1}"
