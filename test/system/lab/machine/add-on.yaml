# The network plugin and cloud controller of the lab's machines. Without it no Node is Ready or has a provider ID.
apiVersion: addons.captf.io/v1alpha1
kind: KubernetesApply
metadata:
  name: CLUSTER-lab
spec:
  clusterName: CLUSTER
  yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: { name: lab, namespace: kube-system }
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: { name: lab }
    rules:
      - { apiGroups: [""], resources: [nodes, nodes/status], verbs: [get, list, watch, patch] }
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: { name: lab }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lab }
    subjects:
      - { kind: ServiceAccount, name: lab, namespace: kube-system }
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: lab, namespace: kube-system }
    spec:
      selector:
        matchLabels: { app: lab }
      template:
        metadata:
          labels: { app: lab }
        spec:
          serviceAccountName: lab
          hostNetwork: true
          terminationGracePeriodSeconds: 0
          tolerations:
            - operator: Exists
          volumes:
            - { name: etc, hostPath: { path: /etc } }
            # Its kubeconfig names the load balancer. No Service works in the lab.
            - { name: kube-proxy, configMap: { name: kube-proxy } }
          containers:
            - name: main
              image: registry.test/kubectl:v1
              securityContext:
                capabilities: { add: [NET_ADMIN] }
              volumeMounts:
                - { name: etc, mountPath: /host }
                - { name: kube-proxy, mountPath: /kube-proxy }
              env:
                - { name: KUBECONFIG, value: /kube-proxy/kubeconfig.conf }
                - { name: NODE, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
              command:
                - sh
                - -ec
                - |
                  set -- $(ip route get 10.77.0.1); address=$5
                  kubectl patch node $NODE --subresource=status --type=merge \
                    -p '{"status": {"addresses": [{"type": "InternalIP", "address": "'$address'"}]}}'
                  kubectl patch node $NODE -p '{"spec": {"providerID": "'$(cat /host/provider-id)'"}}'
                  kubectl taint node $NODE node.cloudprovider.kubernetes.io/uninitialized- || true
                  kubectl get nodes --watch \
                    -o jsonpath='{.spec.podCIDR} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}' |
                  while read subnet via; do
                    if [ "$via" = $address ]; then
                      [ -e /host/cni/net.d/lab.conf ] || echo '{"cniVersion": "1.0.0", "name": "lab", "type": "bridge",
                        "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "'$subnet'"}}' >/host/cni/net.d/lab.conf
                    elif [ "$via" ]; then
                      ip route replace $subnet via $via
                    fi
                  done
