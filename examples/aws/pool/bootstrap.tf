# Cluster API puts a new token in the bootstrap data every ten minutes or so. In the launch template, each would be a
# new version, and a template can have only 10,000. So the template holds a link, and a new token changes one object.

resource "terraform_data" "key" {}

resource "aws_s3_object" "bootstrap" {
  bucket         = local.cluster.bootstrap_bucket.name
  key            = "${var.machinepool_name}/${terraform_data.key.id}"
  content_base64 = var.bootstrap_data

  lifecycle {
    precondition {
      condition     = var.bootstrap_format == "cloud-config"
      error_message = "This module takes bootstrap data in the format cloud-config only."
    }
  }
}

locals {
  # A kubelet refuses to start with most labels of Kubernetes' own domains.
  node_labels = [
    for key, value in var.node_labels : "${key}=${value}"
    if !can(regex("(^|\\.)(kubernetes|k8s)\\.io/", key)) || can(regex("(^|\\.)(node|kubelet)\\.kubernetes\\.io/", key))
  ]

  user_data = <<-MIME
    Content-Type: multipart/mixed; boundary="part"
    MIME-Version: 1.0

    --part
    Content-Type: text/cloud-boothook

    #!/bin/sh
    echo 'KUBELET_EXTRA_ARGS=--node-labels=${join(",", local.node_labels)}' >/etc/default/kubelet
    --part
    Content-Type: text/x-include-url

    https://${local.cluster.bootstrap_bucket.host}/${aws_s3_object.bootstrap.key}
    --part--
  MIME
}
