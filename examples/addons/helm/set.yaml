# Installs a Helm chart on every Cluster with the label network-info=true, with values from the cluster's module.
apiVersion: addons.captf.io/v1alpha1
kind: KubernetesApplySet
metadata:
  name: network-info
spec:
  clusterSelector:
    matchLabels: { network-info: "true" }
  template:
    spec:
      # An image of yours with sh and helm, and the folder network-info in /charts.
      commandImage: registry.example/helm-charts:v1
      timeout: 5m
      substitute: true
      applyCmd:
        dir: /charts
        # Values reach the script as variables, and Helm through --set-literal, so that neither interprets them.
        env:
          - CLUSTER=${cluster.name}
          - CIDR=${exports.cidr}
        args:
          - sh
          - -ec
          - |
            helm upgrade --install network-info ./network-info \
              --set-literal "cluster=$CLUSTER" --set-literal "cidr=$CIDR" >&2
            helm get manifest network-info
      deleteCmd:
        args: [helm, uninstall, network-info, --ignore-not-found]
