# One instance. The terraform_data stands for a resource of your cloud.

variable "size" {
  description = "The instance's size. Set your own variables in spec.variables."
  type        = string
  default     = "small"
}

resource "terraform_data" "instance" {
  input = {
    name       = var.machine_name
    size       = var.size
    zone       = coalesce(var.failure_domain, "zone-a")
    network_id = try(var.captf_cluster_outputs.network_id, null)
    tags       = var.captf_tags
  }
  # Where a real instance takes its user data.
  triggers_replace = sha256(var.bootstrap_data)
}

# It must equal the Node's spec.providerID. Take it from the resource, so that it becomes null if the instance is lost.
output "provider_id" {
  value = "example://${terraform_data.instance.id}"
}

output "addresses" {
  value = [{ type = "Hostname", address = terraform_data.instance.output.name }]
}

# It must equal the input, if that is set.
output "failure_domain" {
  value = terraform_data.instance.output.zone
}

output "interruptible" {
  value = false
}

# The state is pending, running, degraded, stopped, terminated or unknown.
output "health" {
  value = { state = "running", healthy = true }
}
