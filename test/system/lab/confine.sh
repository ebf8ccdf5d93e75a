#!/usr/bin/env bash
# PID 1 of the lab. It hides the host, and runs its arguments. When it ends, the kernel ends everything in the lab.
set -euo pipefail
[ $$ = 1 ] || { echo "this must be PID 1 of a new namespace; use launch.ts" >&2; exit 1; }
. "$(dirname "$0")/mounts.sh"
pushd "$CAPTF_LAB" >/dev/null

# The mounts are private by now, so sharing them reaches only the containers.
mount --make-rshared /
mount --make-rprivate /sys
umount --lazy /sys
mount_sys ""
protect_sysctls ""

# The kubelet, containerd and CNI write to fixed paths below these.
for path in /var/lib /var/log; do
  mkdir -p ".$path"
  mount --bind ".$path" "$path"
done
cover /etc/resolv.conf ''
cover /etc/hosts '127.0.0.1 localhost'
mount -t tmpfs tmpfs /run

# The lab has no uplink, so nothing in it can reach another host.
hostname lab
ip link set lo up
unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy

popd >/dev/null
"$@"
# This keeps bash from handing PID 1 to the command. A shell reaps the orphans that containers leave.
exit
