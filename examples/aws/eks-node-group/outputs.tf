# A provider ID names the instance's zone, which this data source does not return. So each zone is asked apart.
data "aws_instances" "members" {
  for_each = local.cluster.subnet_ids

  instance_tags        = local.member_tags
  instance_state_names = ["pending", "running", "stopping", "stopped"]

  filter {
    name   = "subnet-id"
    values = [each.value]
  }

  # Without this, an apply would list the instances before it has changed them.
  depends_on = [aws_eks_node_group.this]
}

data "aws_instances" "running" {
  instance_tags        = local.member_tags
  instance_state_names = ["running"]

  depends_on = [aws_eks_node_group.this]
}

locals {
  member_tags = {
    "eks:cluster-name"   = aws_eks_node_group.this.cluster_name
    "eks:nodegroup-name" = aws_eks_node_group.this.node_group_name
  }

  instances = flatten([
    for zone, found in data.aws_instances.members : [
      for id in found.ids : { provider_id = "aws:///${zone}/${id}", instance_id = id, failure_domain = zone }
    ]
  ])
  running = length(data.aws_instances.running.ids)
  wanted  = aws_eks_node_group.this.scaling_config[0].desired_size
  healthy = contains(["ACTIVE", "UPDATING"], aws_eks_node_group.this.status) && local.running >= local.wanted
}

output "provider_id" {
  value = aws_eks_node_group.this.arn
}

output "provider_id_list" {
  value = local.instances[*].provider_id
}

output "replicas" {
  value = local.wanted
}

output "instances" {
  value = local.instances
}

output "health" {
  value = {
    state   = local.healthy ? "running" : "degraded"
    healthy = local.healthy
    message = "The node group is ${aws_eks_node_group.this.status}, and ${local.running} of ${local.wanted} instances are running."
  }
}
