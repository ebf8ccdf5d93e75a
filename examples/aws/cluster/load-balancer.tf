# With an endpoint of your own in the Cluster, point its name at this load balancer.

locals {
  api_port = coalesce(try(var.control_plane_endpoint.port, null), try(var.cluster_network.api_server_port, null), 6443)
}

resource "aws_lb" "api" {
  name_prefix                      = "api-"
  load_balancer_type               = "network"
  internal                         = var.api_internal
  subnets                          = values(var.api_internal ? aws_subnet.private : aws_subnet.public)[*].id
  security_groups                  = [aws_security_group.this["api"].id]
  enable_cross_zone_load_balancing = true
  tags                             = { Name = local.name }

  depends_on = [aws_internet_gateway.this]
}

resource "aws_lb_target_group" "api" {
  name_prefix = "api-"
  vpc_id      = aws_vpc.this.id
  protocol    = "TCP"
  port        = 6443
  # Otherwise a control plane node cannot reach itself through the load balancer.
  preserve_client_ip   = false
  deregistration_delay = 30
  tags                 = { Name = local.name }

  health_check {
    protocol            = "HTTPS"
    path                = "/readyz"
    interval            = 10
    timeout             = 5
    healthy_threshold   = 2
    unhealthy_threshold = 2
  }
}

resource "aws_lb_listener" "api" {
  load_balancer_arn = aws_lb.api.arn
  protocol          = "TCP"
  port              = local.api_port

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.api.arn
  }
}
