# A load balancer in the cloud of cloud.ts.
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
variable "control_plane_endpoint" {}
variable "control_plane_initialized" {}
variable "cluster_network" {}

variable "cloud" { type = string }
variable "endpoint" { type = object({ host = string, port = number }) }
variable "note" { default = "" }
variable "gate" { default = null }

resource "local_file" "balancer" {
  filename = "${var.cloud}/balancers/${var.captf_cluster.namespace}.json"
  content  = jsonencode(var.endpoint)
}

resource "terraform_data" "note" {
  input = { note = var.note, tags = var.captf_tags }
}

# Given a folder as var.gate, the apply makes the file `reached` there and waits for the file `open`.
resource "terraform_data" "gate" {
  count = var.gate == null ? 0 : 1
  provisioner "local-exec" {
    working_dir = var.gate
    command     = "touch reached; until [ -e open ]; do sleep 0.2; done"
  }
}

output "control_plane_endpoint" { value = jsondecode(local_file.balancer.content) }
output "failure_domains" { value = [{ name = "zone-a" }, { name = "zone-b" }] }
output "exports" { value = { cloud = var.cloud } }
output "health" { value = { state = "running", healthy = true } }
