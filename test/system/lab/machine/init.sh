#!/usr/bin/env bash
# init.sh DEBIAN PROGRAMS
# PID 1 of one machine, run in its folder. The root is Debian's, overlaid with the folder `root`, and PROGRAMS is the
# folder with kubeadm and the kubelet.
set -euo pipefail
[ $$ = 1 ] || { echo "this must be PID 1 of a new namespace" >&2; exit 1; }
here=$(dirname "$0")
. "$here/../mounts.sh"

mkdir -p work merged var/lib var/log
mount -t overlay overlay -o "lowerdir=$1,upperdir=root,workdir=work" merged
mkdir -p merged/{old,opt/kubernetes,usr/local/bin}
cp "$here"/{systemctl,boot.sh} merged/usr/local/bin
cp merged/usr/share/base-passwd/passwd.master merged/etc/passwd
cp merged/usr/share/base-passwd/group.master merged/etc/group
mount --bind -o ro "$2" merged/opt/kubernetes
# containerd's own overlays cannot lie on one.
mount --bind var/lib merged/var/lib
mount --bind var/log merged/var/log
mount -t tmpfs tmpfs merged/run
rmdir merged/var/run
ln -s /run merged/var/run
mount -t proc proc merged/proc
mount_sys merged
mount -o remount,bind,ro merged/sys
protect_sysctls merged

# None of the host's disks is to be seen.
mount -t tmpfs tmpfs merged/dev
cp -a /dev/{null,zero,full,random,urandom,tty,kmsg,fd,stdin,stdout,stderr} merged/dev
mkdir merged/dev/{shm,pts}

hostname -F root/etc/hostname
cd merged
pivot_root . old
cd /
hash -r
umount --lazy /old
mount --make-rshared /
exec bash /usr/local/bin/boot.sh
