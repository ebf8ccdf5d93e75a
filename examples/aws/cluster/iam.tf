# Workers get a role with no rights. Attach to it what they need, such as pulling from ECR.
resource "aws_iam_role" "node" {
  for_each = toset(["control-plane", "worker"])

  name_prefix = "${substr(local.name, 0, 23)}-${each.key}-"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_instance_profile" "node" {
  for_each = aws_iam_role.node

  name = each.value.name
  role = each.value.name
}

# The template runs only its node controllers, which change nothing in AWS. These actions cannot name a resource.
resource "aws_iam_role_policy" "cloud_controller_manager" {
  name = "cloud-controller-manager"
  role = aws_iam_role.node["control-plane"].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["ec2:DescribeAvailabilityZones", "ec2:DescribeInstances", "ec2:DescribeInstanceTopology", "ec2:DescribeRegions"]
      Resource = "*"
    }]
  })
}
