# An API server of the service in managed.ts. As with EKS, every run signs a new token.
terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}

variable "captf_contract" {}
variable "captf_cluster" {}
variable "captf_object" {}
variable "captf_tags" {}
variable "kubernetes_version" {}
variable "captf_cluster_outputs" {}
variable "cluster_network" {}
variable "lifetime" { default = "40s" }

locals {
  file = "${var.captf_cluster.namespace}.json"
}

resource "local_file" "server" {
  filename = "${var.captf_cluster_outputs.cloud}/servers/${local.file}"
  content  = "{}"
}

resource "terraform_data" "started" {
  input = "${var.captf_cluster_outputs.cloud}/status/${local.file}"
  provisioner "local-exec" {
    command = "until [ -e '${self.input}' ]; do sleep 0.2; done"
  }
  depends_on = [local_file.server]
}

# An upgrade replaces this, so it waits for approval.
resource "terraform_data" "version" {
  triggers_replace = regex("^v(\\d+\\.\\d+)", var.kubernetes_version)[0]
}

data "local_sensitive_file" "status" {
  filename = terraform_data.started.output
}

locals {
  server = jsondecode(nonsensitive(data.local_sensitive_file.status.content))
  expiry = timeadd(plantimestamp(), var.lifetime)
}

output "control_plane_endpoint" { value = { host = "127.0.0.1", port = local.server.port } }
output "kubernetes_version" { value = terraform_data.version.triggers_replace }
output "kubeconfig" {
  sensitive = true
  value = yamlencode({
    apiVersion      = "v1"
    kind            = "Config"
    current-context = "c"
    contexts        = [{ name = "c", context = { cluster = "c", user = "c" } }]
    clusters        = [{ name = "c", cluster = { server = "https://127.0.0.1:${local.server.port}", certificate-authority-data = local.server.ca } }]
    users           = [{ name = "c", user = { token = "${local.expiry}_${sha256("${local.server.key}${local.expiry}")}" } }]
  })
}
output "kubeconfig_expires_at" { value = local.expiry }
output "health" { value = { state = "running", healthy = true } }
