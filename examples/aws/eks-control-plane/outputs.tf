locals {
  name = aws_eks_cluster.this.name

  # The API server keeps answering during an update.
  states = { ACTIVE = "running", UPDATING = "running", CREATING = "pending", PENDING = "pending", FAILED = "degraded", DELETING = "terminated" }
  state  = lookup(local.states, aws_eks_cluster.this.status, "unknown")
}

output "control_plane_endpoint" {
  value = { host = regex("^https://([^/]+)", aws_eks_cluster.this.endpoint)[0], port = 443 }
}

output "kubernetes_version" {
  value = aws_eks_cluster.this.version
}

output "kubeconfig" {
  sensitive = true
  value = yamlencode({
    apiVersion      = "v1"
    kind            = "Config"
    current-context = local.name
    contexts        = [{ name = local.name, context = { cluster = local.name, user = local.name } }]
    users           = [{ name = local.name, user = { token = data.aws_eks_cluster_auth.this.token } }]
    clusters = [{
      name = local.name
      cluster = {
        server                     = aws_eks_cluster.this.endpoint
        certificate-authority-data = aws_eks_cluster.this.certificate_authority[0].data
      }
    }]
  })
}

# EKS accepts a token for 15 minutes, and none is signed before its plan begins. One minute is left for clocks that differ.
output "kubeconfig_expires_at" {
  value = timeadd(plantimestamp(), "14m")
}

output "health" {
  value = {
    state   = local.state
    healthy = local.state == "running"
    message = "The EKS cluster is ${aws_eks_cluster.this.status}."
  }
}
