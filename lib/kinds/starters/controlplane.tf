# A managed control plane. The terraform_data stands for a resource of your cloud, such as aws_eks_cluster.

resource "terraform_data" "control_plane" {
  input = {
    host    = "${var.captf_cluster.name}.example.test"
    version = var.kubernetes_version
    network = try(var.captf_cluster_outputs.network_id, null)
    tags    = var.captf_tags
  }
}

output "control_plane_endpoint" {
  value = { host = terraform_data.control_plane.output.host, port = 443 }
}

# The version that runs. Leave out the patch version if the cloud chooses that.
output "kubernetes_version" {
  value = terraform_data.control_plane.output.version
}

# It must have its credentials inline: Cluster API runs no exec plugin.
output "kubeconfig" {
  sensitive = true
  value = yamlencode({
    apiVersion      = "v1"
    kind            = "Config"
    current-context = "admin"
    contexts        = [{ name = "admin", context = { cluster = "cluster", user = "admin" } }]
    clusters        = [{ name = "cluster", cluster = { server = "https://${terraform_data.control_plane.output.host}" } }]
    users           = [{ name = "admin", user = { token = terraform_data.control_plane.id } }]
  })
}

# For a token that a data source makes in every run. CAPTF then refreshes in time.
# output "kubeconfig_expires_at" {
#   value = timeadd(plantimestamp(), "14m")
# }

# The state is pending, running, degraded, stopped, terminated or unknown.
output "health" {
  value = { state = "running", healthy = true }
}
