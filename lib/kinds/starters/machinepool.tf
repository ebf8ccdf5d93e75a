# A group of instances. Each terraform_data stands for a resource of your cloud.

variable "size" {
  description = "The instances' size. Set your own variables in spec.variables."
  type        = string
  default     = "small"
}

locals {
  zones = coalescelist(var.failure_domains, var.cluster_failure_domains, ["zone-a"])
}

# The bootstrap data changes every few minutes. It is for new instances, and must replace none that run.
resource "terraform_data" "launch_template" {
  input = {
    size       = var.size
    labels     = var.node_labels
    network_id = try(var.captf_cluster_outputs.network_id, null)
    tags       = var.captf_tags
  }
  # Where a real template takes its user data.
  triggers_replace = sha256(var.bootstrap_data)
}

resource "terraform_data" "instance" {
  count      = var.replicas
  input      = { zone = element(local.zones, count.index), tags = var.captf_tags }
  depends_on = [terraform_data.launch_template]
}

output "provider_id" {
  value = "example://${var.machinepool_name}"
}

# Each must equal a Node's spec.providerID. Cluster API deletes the Node of an ID that leaves this list.
output "provider_id_list" {
  value = [for instance in terraform_data.instance : "example://${instance.id}"]
}

output "replicas" {
  value = length(terraform_data.instance)
}

output "instances" {
  value = [for instance in terraform_data.instance : {
    provider_id    = "example://${instance.id}"
    failure_domain = instance.output.zone
    state          = "running"
  }]
}

# The state is pending, running, degraded, stopped, terminated or unknown.
output "health" {
  value = { state = "running", healthy = true }
}
