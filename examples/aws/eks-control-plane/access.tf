# The kubeconfig's token is signed with the Job's credentials, so the Job's own user or role must be an administrator.

data "aws_caller_identity" "this" {}

# An access entry names a role, and not one of its sessions.
data "aws_iam_session_context" "this" {
  arn = data.aws_caller_identity.this.arn
}

resource "aws_eks_access_entry" "admin" {
  for_each = setunion([data.aws_iam_session_context.this.issuer_arn], var.admin_principal_arns)

  cluster_name  = aws_eks_cluster.this.name
  principal_arn = each.key
}

resource "aws_eks_access_policy_association" "admin" {
  for_each = aws_eks_access_entry.admin

  cluster_name  = each.value.cluster_name
  principal_arn = each.value.principal_arn
  policy_arn    = "arn:${data.aws_partition.this.partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"

  access_scope {
    type = "cluster"
  }
}

# Every run signs a new token.
data "aws_eks_cluster_auth" "this" {
  name = aws_eks_cluster.this.name
}
