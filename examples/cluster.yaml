# A cluster whose infrastructure is files under /tmp/captf-example. The images exist only in the sandbox.
apiVersion: v1
kind: Secret
metadata:
  name: example-credentials
  namespace: default
stringData:
  EXAMPLE_TOKEN: not-a-real-token
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformClusterIdentity
metadata:
  name: example
spec:
  secretRef: { name: example-credentials, namespace: default }
  allowedNamespaces: { list: [default] }
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
  namespace: default
spec:
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: TerraformCluster, name: demo }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformCluster
metadata:
  name: demo
  namespace: default
spec:
  source: { image: "sandbox.local/cluster:v1" }
  identityRef: { name: example }
  variables:
    directory: /tmp/captf-example
