# Three machines for the cluster in cluster.yaml. In real use a bootstrap provider writes the Secret,
# and a MachineDeployment or a control plane makes the Machines from a TerraformMachineTemplate.
apiVersion: v1
kind: Secret
metadata:
  name: demo-bootstrap
  namespace: default
  labels: { cluster.x-k8s.io/cluster-name: demo }
stringData:
  value: |
    #cloud-config
    runcmd: [echo joined]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: demo-control-plane-0
  namespace: default
  labels: { cluster.x-k8s.io/control-plane: "" }
spec:
  clusterName: demo
  version: v1.34.3
  failureDomain: zone-a
  bootstrap: { dataSecretName: demo-bootstrap }
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: TerraformMachine, name: demo-control-plane-0 }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformMachine
metadata:
  name: demo-control-plane-0
  namespace: default
spec:
  source: { image: "sandbox.local/machine:v1" }
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: demo-worker-0
  namespace: default
spec:
  clusterName: demo
  version: v1.34.3
  failureDomain: zone-b
  bootstrap: { dataSecretName: demo-bootstrap }
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: TerraformMachine, name: demo-worker-0 }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformMachine
metadata:
  name: demo-worker-0
  namespace: default
spec:
  source: { image: "sandbox.local/machine:v1" }
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: demo-worker-1
  namespace: default
spec:
  clusterName: demo
  version: v1.34.3
  failureDomain: zone-c
  bootstrap: { dataSecretName: demo-bootstrap }
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: TerraformMachine, name: demo-worker-1 }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformMachine
metadata:
  name: demo-worker-1
  namespace: default
spec:
  source: { image: "sandbox.local/machine:v1" }
