apiVersion: v2
name: network-info
description: Tells the workloads of a cluster which network it is in.
version: 0.1.0
