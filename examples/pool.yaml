# A pool for the cluster in cluster.yaml, with the bootstrap Secret of machines.yaml.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: demo-pool
  namespace: default
spec:
  clusterName: demo
  replicas: 2
  template:
    spec:
      clusterName: demo
      version: v1.34.3
      bootstrap: { dataSecretName: demo-bootstrap }
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: TerraformMachinePool, name: demo-pool }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformMachinePool
metadata:
  name: demo-pool
  namespace: default
spec:
  source: { image: "sandbox.local/pool:v1" }
