# A cluster of the class in clusterclass-terraform.yaml, which clusterctl adds unless the namespace has it.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=192.168.0.0/16}"]
    services:
      cidrBlocks: ["${SERVICE_CIDR:=10.128.0.0/12}"]
  topology:
    classRef:
      name: terraform
    version: "${KUBERNETES_VERSION}"
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
        - class: worker
          name: md-0
          replicas: ${WORKER_MACHINE_COUNT}
    variables:
      - name: identity
        value: "${TERRAFORM_IDENTITY_NAME}"
      - name: clusterVariables
        value: ${TERRAFORM_CLUSTER_VARIABLES}
      - name: controlPlaneVariables
        value: ${TERRAFORM_CONTROL_PLANE_VARIABLES}
      - name: workerVariables
        value: ${TERRAFORM_WORKER_VARIABLES}
