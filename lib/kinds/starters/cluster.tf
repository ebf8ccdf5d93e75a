# What a cluster's machines share. Each terraform_data stands for a resource of your cloud.

variable "cidr" {
  description = "The network's range. Set your own variables in spec.variables."
  type        = string
  default     = "10.0.0.0/16"
}

resource "terraform_data" "network" {
  input = { cidr = var.cidr, tags = var.captf_tags }
}

# Whoever brings an endpoint of their own needs no load balancer.
resource "terraform_data" "load_balancer" {
  count = var.control_plane_endpoint == null ? 1 : 0
  input = {
    host = "${var.captf_cluster.name}.example.test"
    port = coalesce(try(var.cluster_network.api_server_port, null), 6443)
    tags = var.captf_tags
  }
}

output "control_plane_endpoint" {
  value = one([for balancer in terraform_data.load_balancer : { host = balancer.output.host, port = balancer.output.port }])
}

output "failure_domains" {
  value = [{ name = "zone-a", control_plane = true }]
}

# Each machine and pool receives this as captf_cluster_outputs.
output "exports" {
  value = { network_id = terraform_data.network.id }
}

# The state is pending, running, degraded, stopped, terminated or unknown.
output "health" {
  value = { state = "running", healthy = true }
}
