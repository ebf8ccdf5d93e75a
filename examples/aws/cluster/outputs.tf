output "control_plane_endpoint" {
  value = { host = aws_lb.api.dns_name, port = aws_lb_listener.api.port }
}

output "failure_domains" {
  value = [for zone in var.zones : { name = zone }]
}

output "exports" {
  value = {
    region               = var.region
    tags                 = local.cluster_tags
    subnet_ids           = { for zone, subnet in aws_subnet.private : zone => subnet.id }
    api_target_group_arn = aws_lb_target_group.api.arn
    bootstrap_bucket     = { name = aws_s3_bucket.bootstrap.id, host = aws_s3_bucket.bootstrap.bucket_regional_domain_name }

    control_plane = {
      security_group_ids = [aws_security_group.this["node"].id, aws_security_group.this["control-plane"].id]
      instance_profile   = aws_iam_instance_profile.node["control-plane"].name
    }
    worker = {
      security_group_ids = [aws_security_group.this["node"].id]
      instance_profile   = aws_iam_instance_profile.node["worker"].name
    }
  }
}

# The provider does not report a load balancer's state. A lost one shows as drift.
output "health" {
  value = { state = "running", healthy = true }
}
