# Denies security group rules that let the whole internet in, in every namespace.
# It looks only at what a plan creates or changes, so a rule that exists already blocks nothing else.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformPolicy
metadata:
  name: no-open-ingress
spec:
  rules:
    - name: ingress-rule
      action: Deny
      when: |
        plan.resource_changes.exists(r,
          r.type == "aws_vpc_security_group_ingress_rule" &&
          r.change.actions.exists(a, a in ["create", "update"]) &&
          (r.change.after.?cidr_ipv4.orValue("") == "0.0.0.0/0" || r.change.after.?cidr_ipv6.orValue("") == "::/0"))
      message: An ingress rule is open to the internet. Name the networks that need access.
    # The two older ways to write such a rule. A list is null when unset, and absent when it is not known yet.
    - name: security-group
      action: Deny
      when: |
        plan.resource_changes.exists(r,
          r.type in ["aws_security_group", "aws_security_group_rule"] &&
          r.change.actions.exists(a, a in ["create", "update"]) &&
          r.change.after.?type.orValue("ingress") == "ingress" &&
          r.change.after.?ingress.orValue([r.change.after]).exists(rule,
            ["cidr_blocks", "ipv6_cidr_blocks"].exists(field,
              rule[?field].orValue(null) != null && rule[field].exists(cidr, cidr in ["0.0.0.0/0", "::/0"]))))
      message: A security group is open to the internet. Name the networks that need access.
