# A provider ID names the instance's zone, which this data source does not return. So each zone is asked apart.
data "aws_instances" "members" {
  for_each = local.cluster.subnet_ids

  instance_tags        = { "aws:autoscaling:groupName" = aws_autoscaling_group.this.name }
  instance_state_names = ["pending", "running", "stopping", "stopped"]

  filter {
    name   = "subnet-id"
    values = [each.value]
  }
}

data "aws_instances" "running" {
  instance_tags        = { "aws:autoscaling:groupName" = aws_autoscaling_group.this.name }
  instance_state_names = ["running"]
}

locals {
  instances = flatten([
    for zone, found in data.aws_instances.members : [
      for id in found.ids : { provider_id = "aws:///${zone}/${id}", instance_id = id, failure_domain = zone }
    ]
  ])
  running = length(data.aws_instances.running.ids)
  wanted  = aws_autoscaling_group.this.desired_capacity
}

output "provider_id" {
  value = aws_autoscaling_group.this.arn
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
    state   = local.running >= local.wanted ? "running" : "degraded"
    healthy = local.running >= local.wanted
    message = "${local.running} of ${local.wanted} instances are running."
  }
}
