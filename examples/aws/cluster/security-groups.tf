resource "aws_security_group" "this" {
  for_each = {
    node            = "Every node"
    "control-plane" = "Control plane nodes"
    api             = "The API load balancer"
  }

  name        = "${local.name}-${each.key}"
  description = each.value
  vpc_id      = aws_vpc.this.id
  tags        = { Name = "${local.name}-${each.key}" }
}

resource "aws_vpc_security_group_ingress_rule" "internal" {
  for_each = {
    kubelet          = { from = "node", to = "node", protocol = "tcp", ports = [10250, 10250] }
    vxlan            = { from = "node", to = "node", protocol = "udp", ports = [8472, 8472] }
    etcd             = { from = "control-plane", to = "control-plane", protocol = "tcp", ports = [2379, 2380] }
    "api-from-nodes" = { from = "node", to = "control-plane", protocol = "tcp", ports = [6443, 6443] }
    "api-balanced"   = { from = "api", to = "control-plane", protocol = "tcp", ports = [6443, 6443] }
  }

  security_group_id            = aws_security_group.this[each.value.to].id
  referenced_security_group_id = aws_security_group.this[each.value.from].id
  ip_protocol                  = each.value.protocol
  from_port                    = each.value.ports[0]
  to_port                      = each.value.ports[1]
  tags                         = { Name = each.key }
}

resource "aws_vpc_security_group_ingress_rule" "api" {
  # Nodes reach a public load balancer through their NAT gateways.
  for_each = merge(
    { for cidr in toset(var.api_allowed_cidrs) : cidr => cidr },
    { for zone, eip in aws_eip.nat : "nodes in ${zone}" => var.api_internal ? aws_subnet.private[zone].cidr_block : "${eip.public_ip}/32" },
  )

  security_group_id = aws_security_group.this["api"].id
  cidr_ipv4         = each.value
  ip_protocol       = "tcp"
  from_port         = local.api_port
  to_port           = local.api_port
  tags              = { Name = each.key }
}

resource "aws_vpc_security_group_egress_rule" "api" {
  security_group_id            = aws_security_group.this["api"].id
  referenced_security_group_id = aws_security_group.this["control-plane"].id
  ip_protocol                  = "tcp"
  from_port                    = 6443
  to_port                      = 6443
}

resource "aws_vpc_security_group_egress_rule" "node" {
  security_group_id = aws_security_group.this["node"].id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "-1"
}
