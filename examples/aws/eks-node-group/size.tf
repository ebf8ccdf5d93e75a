# A node group must be given a size, and ignore_changes cannot depend on a variable. So under autoscaling the module
# asks for the size that the group has now. var.replicas could be out of date, and would then undo the autoscaler's work.

data "aws_eks_node_groups" "all" {
  cluster_name = local.cluster.cluster_name
}

data "aws_eks_node_group" "current" {
  for_each = toset([for name in data.aws_eks_node_groups.all.names : name if var.autoscaling.enabled && startswith(name, local.prefix)])

  cluster_name    = local.cluster.cluster_name
  node_group_name = each.key
}

locals {
  current_size = max(coalescelist([for group in data.aws_eks_node_group.current : group.scaling_config[0].desired_size], [var.replicas])...)

  size = var.autoscaling.enabled ? {
    min     = var.autoscaling.min
    max     = var.autoscaling.max
    desired = min(var.autoscaling.max, max(var.autoscaling.min, local.current_size))
  } : { min = var.replicas, max = var.replicas, desired = var.replicas }
}
