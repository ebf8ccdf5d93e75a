# A kubeadm control plane and a MachinePool on AWS, with flannel and the AWS cloud controller manager.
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
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: TerraformCluster
    name: "${CLUSTER_NAME}"
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: "${CLUSTER_NAME}-control-plane"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformCluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  source:
    image: "${MODULE_REGISTRY}/aws-cluster:${MODULE_TAG:=v1}"
  identityRef:
    name: "${TERRAFORM_IDENTITY_NAME:=aws}"
  variables:
    region: "${AWS_REGION}"
    zones: ${AWS_ZONES}
    api_allowed_cidrs: ${API_ALLOWED_CIDRS}
  # A Job that lacks its own credentials must fail, and not take those of the node that it runs on.
  jobs:
    env:
      - { name: AWS_EC2_METADATA_DISABLED, value: "true" }
  defaults:
    jobs:
      env:
        - { name: AWS_EC2_METADATA_DISABLED, value: "true" }
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: "${KUBERNETES_VERSION}"
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: TerraformMachineTemplate
        name: "${CLUSTER_NAME}-control-plane"
  kubeadmConfigSpec:
    initConfiguration:
      nodeRegistration:
        # The cloud controller manager finds an instance by its private DNS name.
        name: "{{ ds.meta_data.local_hostname }}"
        kubeletExtraArgs:
          - { name: cloud-provider, value: external }
    joinConfiguration:
      nodeRegistration:
        name: "{{ ds.meta_data.local_hostname }}"
        kubeletExtraArgs:
          - { name: cloud-provider, value: external }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  template:
    spec:
      source:
        image: "${MODULE_REGISTRY}/aws-machine:${MODULE_TAG:=v1}"
      variables:
        ami_ids: { "${KUBERNETES_VERSION}": "${AWS_AMI_ID}" }
      remediation:
        annotateMachine: true
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      cluster.x-k8s.io/control-plane: ""
  checks:
    nodeStartupTimeoutSeconds: 1200
    unhealthyNodeConditions:
      - { type: Ready, status: Unknown, timeoutSeconds: 600 }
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
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfig
          name: "${CLUSTER_NAME}-workers"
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
    image: "${MODULE_REGISTRY}/aws-pool:${MODULE_TAG:=v1}"
  variables:
    ami_ids: { "${KUBERNETES_VERSION}": "${AWS_AMI_ID}" }
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  joinConfiguration:
    nodeRegistration:
      name: "{{ ds.meta_data.local_hostname }}"
      kubeletExtraArgs:
        - { name: cloud-provider, value: external }
---
# It gives each Node its provider ID, addresses and zone, and deletes the Nodes of terminated instances. Its controller
# for Services stays off: it would make load balancers that no state records, and those keep a VPC from being deleted.
apiVersion: addons.captf.io/v1alpha1
kind: KubernetesApply
metadata:
  name: "${CLUSTER_NAME}-cloud-controller"
spec:
  clusterName: "${CLUSTER_NAME}"
  yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: { name: aws-cloud-controller, namespace: kube-system }
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: { name: aws-cloud-controller }
    rules:
      - { apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update, patch, delete] }
      - { apiGroups: [""], resources: [nodes/status], verbs: [patch] }
      - { apiGroups: [""], resources: [events], verbs: [create, update, patch] }
      - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
      - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [cloud-controller-manager], verbs: [get, update] }
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: { name: aws-cloud-controller }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: aws-cloud-controller }
    subjects:
      - { kind: ServiceAccount, name: aws-cloud-controller, namespace: kube-system }
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: aws-cloud-controller, namespace: kube-system }
    spec:
      selector:
        matchLabels: { app: aws-cloud-controller }
      template:
        metadata:
          labels: { app: aws-cloud-controller }
        spec:
          serviceAccountName: aws-cloud-controller
          priorityClassName: system-cluster-critical
          # The instance's credentials can be had only from the node's own network.
          hostNetwork: true
          nodeSelector: { node-role.kubernetes.io/control-plane: "" }
          tolerations:
            - { operator: Exists, effect: NoSchedule }
          containers:
            - name: manager
              image: registry.k8s.io/provider-aws/cloud-controller-manager:${AWS_CLOUD_CONTROLLER_VERSION:=v1.34.0}
              args:
                - --cloud-provider=aws
                - --controllers=cloud-node-controller,cloud-node-lifecycle-controller
                - --secure-port=0
              resources:
                requests: { cpu: 100m, memory: 64Mi }
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
---
# Pods reach each other over VXLAN, which the nodes' security group allows.
apiVersion: addons.captf.io/v1alpha1
kind: KubernetesApply
metadata:
  name: "${CLUSTER_NAME}-network"
spec:
  clusterName: "${CLUSTER_NAME}"
  yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: { name: flannel, namespace: kube-system }
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: { name: flannel }
    rules:
      - { apiGroups: [""], resources: [nodes], verbs: [get, list, watch] }
      - { apiGroups: [""], resources: [nodes/status], verbs: [patch] }
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: { name: flannel }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flannel }
    subjects:
      - { kind: ServiceAccount, name: flannel, namespace: kube-system }
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: { name: flannel, namespace: kube-system }
    data:
      net-conf.json: '{"Network": "${POD_CIDR:=192.168.0.0/16}", "Backend": {"Type": "vxlan"}}'
      cni.json: |
        {"cniVersion": "1.0.0", "name": "pods", "plugins": [
          {"type": "flannel", "delegate": {"isDefaultGateway": true, "hairpinMode": true}},
          {"type": "portmap", "capabilities": {"portMappings": true}}
        ]}
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: flannel, namespace: kube-system }
    spec:
      selector:
        matchLabels: { app: flannel }
      template:
        metadata:
          labels: { app: flannel }
        spec:
          serviceAccountName: flannel
          priorityClassName: system-node-critical
          hostNetwork: true
          tolerations:
            - { operator: Exists, effect: NoSchedule }
          volumes:
            - { name: config, configMap: { name: flannel } }
            - { name: cni-programs, hostPath: { path: /opt/cni/bin } }
            - { name: cni-config, hostPath: { path: /etc/cni/net.d } }
            - { name: subnet, hostPath: { path: /run/flannel } }
            - { name: iptables-lock, hostPath: { path: /run/xtables.lock, type: FileOrCreate } }
          initContainers:
            - name: cni-program
              image: ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3
              command: [cp, -f, /flannel, /host/flannel]
              volumeMounts:
                - { name: cni-programs, mountPath: /host }
            - name: cni-config
              image: ghcr.io/flannel-io/flannel:v0.28.9
              command: [/opt/bin/install-conf, /config/cni.json, /host/10-flannel.conflist]
              volumeMounts:
                - { name: config, mountPath: /config }
                - { name: cni-config, mountPath: /host }
          containers:
            - name: flannel
              image: ghcr.io/flannel-io/flannel:v0.28.9
              command: [/opt/bin/flanneld, --kube-subnet-mgr, --ip-masq]
              env:
                - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
              resources:
                requests: { cpu: 100m, memory: 64Mi }
              securityContext:
                capabilities: { add: [NET_ADMIN, NET_RAW] }
              volumeMounts:
                - { name: config, mountPath: /etc/kube-flannel }
                - { name: subnet, mountPath: /run/flannel }
                - { name: iptables-lock, mountPath: /run/xtables.lock }
