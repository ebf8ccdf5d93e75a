# Has a person look at expensive instances before they are made, and points out large disks.
# It covers the first apply of each machine, and the launch template of each pool.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformPolicy
metadata:
  name: instance-sizes
spec:
  rules:
    - name: instance-type
      action: RequireApproval
      # A type that is not known until the apply needs an approval too.
      when: |
        plan.resource_changes.exists(r,
          r.type in ["aws_instance", "aws_launch_template"] && r.mode == "managed" && r.change.after != null &&
          cel.bind(wanted, r.change.after.?instance_type.orValue("unknown"),
            wanted != null && wanted != r.change.before.?instance_type.orValue("") &&
            !wanted.matches(r"^[cmrt][0-9][a-z-]*\.(nano|micro|small|medium|large|xlarge|2xlarge)$")))
      message: The instance type is above 2xlarge, or outside the families c, m, r and t.
    - name: root-volume
      action: Warn
      when: |
        plan.resource_changes.exists(r,
          r.type == "aws_instance" && "create" in r.change.actions &&
          r.change.after.?root_block_device.orValue([]).exists(disk, disk.?volume_size.orValue(0) > 200))
      message: The root volume is larger than 200 GiB.
