# Sourced by the PID 1 of the lab and of each machine, in their own mount and cgroup namespaces.

# Mounts ROOT/sys, where each cgroup hierarchy starts at the caller's own cgroup.
mount_sys() {
  local controllers name
  mount -t sysfs sysfs "$1/sys"
  mount -t tmpfs tmpfs "$1/sys/fs/cgroup"
  while IFS=: read -r _ controllers _; do
    name=${controllers#name=}
    mkdir "$1/sys/fs/cgroup/${name:=unified}"
    case $controllers in
      '') mount -t cgroup2 cgroup2 "$1/sys/fs/cgroup/$name" ;;
      name=*) mount -t cgroup -o "none,$controllers" cgroup "$1/sys/fs/cgroup/$name" ;;
      *) mount -t cgroup -o "$controllers" cgroup "$1/sys/fs/cgroup/$name" ;;
    esac
  done </proc/self/cgroup
}

# Shows TEXT in place of FILE. The text is kept in the working directory.
cover() {
  local copy
  copy=$(mktemp ./cover.XXXXXX)
  printf '%s\n' "$2" >"$copy"
  chmod 644 "$copy"
  mount --bind "$copy" "$1"
}

# These sysctls are the whole host's. A kubelet under ROOT sees the values that it insists on, and can write none.
protect_sysctls() {
  local group setting
  for group in vm kernel; do mount --bind -o ro "$1/proc/sys/$group" "$1/proc/sys/$group"; done
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    cover "$1/proc/sys/${setting%=*}" "${setting#*=}"
  done
}
