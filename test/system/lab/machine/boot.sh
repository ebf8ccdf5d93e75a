# What systemd would do on a machine: it starts containerd, runs cloud-init, and restarts the kubelet.
export PATH=/usr/local/bin:/opt/kubernetes:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
echo 1 >/proc/sys/net/ipv4/ip_forward
containerd >/var/log/containerd.log 2>&1 &

while sleep 0.5; do
  [ -e /run/kubelet.wanted ] || continue
  . /var/lib/kubelet/kubeadm-flags.env
  [ ! -e /etc/default/kubelet ] || . /etc/default/kubelet
  kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \
    --config=/var/lib/kubelet/config.yaml --config-dir=/etc/kubelet.d \
    $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS >>/var/log/kubelet.log 2>&1 &
  echo $! >/run/kubelet.pid
  wait $!
  rm /run/kubelet.pid
done &

until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
cloud-init init
wait
