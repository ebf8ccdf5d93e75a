# Pools keep their bootstrap data here. An instance can fetch an object whose key it knows, and only from this VPC.

resource "aws_s3_bucket" "bootstrap" {
  bucket_prefix = "captf-bootstrap-"
  tags          = { Name = local.name }
}

resource "aws_s3_bucket_public_access_block" "bootstrap" {
  bucket                  = aws_s3_bucket.bootstrap.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_vpc_endpoint" "s3" {
  vpc_id          = aws_vpc.this.id
  service_name    = "com.amazonaws.${var.region}.s3"
  route_table_ids = values(aws_route_table.private)[*].id
  tags            = { Name = local.name }
}

resource "aws_s3_bucket_policy" "bootstrap" {
  bucket = aws_s3_bucket_public_access_block.bootstrap.bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = "*"
      Action    = "s3:GetObject"
      Resource  = "${aws_s3_bucket.bootstrap.arn}/*"
      Condition = {
        StringEquals = { "aws:SourceVpce" = aws_vpc_endpoint.s3.id }
        Bool         = { "aws:SecureTransport" = "true" }
      }
    }]
  })
}
