# The endpoint comes from the control plane's module.
output "control_plane_endpoint" {
  value = null
}

output "failure_domains" {
  value = [for zone in var.zones : { name = zone }]
}

output "exports" {
  value = {
    region       = var.region
    cluster_name = local.name
    subnet_ids   = { for zone, subnet in aws_subnet.private : zone => subnet.id }
  }
}

# The provider does not report a network's state. A lost resource shows as drift.
output "health" {
  value = { state = "running", healthy = true }
}
