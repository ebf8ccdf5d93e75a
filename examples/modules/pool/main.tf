# A stand-in for a cloud: the "instance group" and each of its instances are files beside the cluster's.

terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}

# The contract's inputs. A module declares all of them, whether it uses them or not.
variable "captf_contract" { type = string }
variable "captf_cluster" { type = object({ name = string, namespace = string }) }
variable "captf_object" { type = object({ kind = string, name = string, namespace = string }) }
variable "captf_tags" { type = map(string) }
variable "captf_cluster_outputs" { type = object({ home = string, cidr = string }) }
variable "bootstrap_format" { type = string }
variable "kubernetes_version" { type = string }
variable "machinepool_name" { type = string }
variable "failure_domains" { type = list(string) }
variable "cluster_failure_domains" { type = list(string) }
variable "node_labels" { type = map(string) }
variable "autoscaling" { type = object({ enabled = bool, min = number, max = number }) }
variable "replicas" { type = number }

variable "bootstrap_data" {
  type      = string
  sensitive = true
}

locals {
  home  = "${var.captf_cluster_outputs.home}/pools/${var.machinepool_name}"
  zones = coalescelist(var.failure_domains, var.cluster_failure_domains, ["zone-a"])
}

# The bootstrap data changes every few minutes. It goes into the template for new instances, and replaces none.
resource "local_file" "launch_template" {
  filename        = "${local.home}/launch-template.json"
  file_permission = "0644"
  content = jsonencode({
    bootstrap = sha256(var.bootstrap_data)
    version   = var.kubernetes_version
    labels    = var.node_labels
    tags      = var.captf_tags
  })
}

resource "local_file" "instance" {
  count           = var.replicas
  filename        = "${local.home}/instances/${count.index}.json"
  file_permission = "0644"
  content         = jsonencode({ zone = element(local.zones, count.index), tags = var.captf_tags })
}

# Like a cloud's own listing, this sees instances that come and go by other hands.
# The reference to their IDs makes it wait until the instances of this apply exist, and those it removes are left out.
locals {
  listed  = contains(local_file.instance[*].id, "") ? "" : "${local.home}/instances"
  members = [for name in fileset(local.listed, "*.json") : name if try(tonumber(trimsuffix(name, ".json")) < var.replicas, true)]
}

output "provider_id" {
  value = "file://${local.home}"
}

output "provider_id_list" {
  value = [for name in local.members : "file://${local.home}/instances/${name}"]
}

output "replicas" {
  value = length(local.members)
}

output "instances" {
  value = [for name in local.members : {
    provider_id = "file://${local.home}/instances/${name}"
    instance_id = trimsuffix(name, ".json")
    state       = "running"
  }]
}

output "health" {
  value = { state = "running", healthy = true }
}
