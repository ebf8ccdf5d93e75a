#!/usr/bin/env bash
# PID 1 of new namespaces. It hides the machine from the node, and runs its arguments. The kernel ends the rest with it.
set -euo pipefail
[ $$ = 1 ] || { echo "this must be PID 1 of a new namespace; use npm run test:node" >&2; exit 1; }
dir=$CAPTF_NODE_DIR
cover() { printf '%s\n' "$2" >"$dir/${1//\//_}" && mount --bind "$dir/${1//\//_}" "$1"; }

# The mounts are private by now, so sharing them reaches only the containers.
mount --make-rshared /
mount --make-rprivate /sys
umount --lazy /sys
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
while IFS=: read -r _ controllers _; do
  name=${controllers#name=}
  mkdir "/sys/fs/cgroup/${name:=unified}"
  case $controllers in
    '') mount -t cgroup2 cgroup2 "/sys/fs/cgroup/$name" ;;
    name=*) mount -t cgroup -o "none,$controllers" cgroup "/sys/fs/cgroup/$name" ;;
    *) mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$name" ;;
  esac
done </proc/self/cgroup

# The kubelet, containerd and CNI write to fixed paths below these.
for path in /var/lib /var/log; do
  mkdir -p "$dir$path"
  mount --bind "$dir$path" "$path"
done
cover /etc/resolv.conf ''
cover /etc/hosts $'127.0.0.1 localhost\n10.88.0.1 node'
mount -t tmpfs tmpfs /run

# These sysctls are the whole machine's. The kubelet is shown the values that it insists on, and can write none.
for group in vm kernel; do mount --bind -o ro "/proc/sys/$group" "/proc/sys/$group"; done
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  cover "/proc/sys/${setting%=*}" "${setting#*=}"
done

# There is no uplink and no kube-proxy. The address of the Service "kubernetes" is the node's own.
hostname node
ip link set lo up
ip address add 10.96.0.1/32 dev lo
ip link add cni0 address 02:00:0a:58:00:01 type bridge
ip address add 10.88.0.1/22 dev cni0
ip link set cni0 up

unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy
# Not exec: a shell reaps the orphans that containers leave.
"$@" &
wait $!
