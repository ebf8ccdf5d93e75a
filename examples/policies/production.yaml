# For the namespace prod: keeps networks and data, has a person read changes to IAM, and applies only in office hours.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: TerraformPolicy
metadata:
  name: production
spec:
  namespaces:
    list: [prod]
  rules:
    - name: keep-networks-and-data
      action: Deny
      when: |
        plan.resource_changes.exists(r,
          r.type in ["aws_vpc", "aws_s3_bucket", "aws_db_instance", "aws_eks_cluster", "aws_kms_key"] &&
          "delete" in r.change.actions)
      message: The plan deletes or replaces a network or a store of data.
      messageExpression: |
        "The plan deletes or replaces " + plan.resource_changes.filter(r,
          r.type in ["aws_vpc", "aws_s3_bucket", "aws_db_instance", "aws_eks_cluster", "aws_kms_key"] &&
          "delete" in r.change.actions).map(r, r.address).join(", ")
    - name: iam
      action: RequireApproval
      when: |
        plan.resource_changes.exists(r,
          r.mode == "managed" && r.type.startsWith("aws_iam_") && r.change.actions != ["no-op"])
      message: The plan changes IAM.
  windows:
    - name: office-hours
      type: Allow
      schedule: 0 9 * * MON-THU
      duration: 7h
      timeZone: Europe/Berlin
    - name: year-end
      type: Freeze
      schedule: 0 0 20 12 *
      duration: 336h
      timeZone: Europe/Berlin
