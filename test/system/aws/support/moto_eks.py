"""What EKS does and moto does not. Importing this corrects moto."""

from moto.core.responses import ActionResult, EmptyResult
from moto.ec2.models import ec2_backends
from moto.eks import urls
from moto.eks.exceptions import InvalidParameterException, ResourceNotFoundException
from moto.eks.responses import EKSResponse

# moto has no route to the actions that it lacks.
urls.url_paths["{0}/clusters/(?P<rest>.+)$"] = urls.response.dispatch

UPDATE = {"id": "update", "status": "Successful"}


def action(handler):
    """Sets an action's handler, which can call moto's own as `handler.original`."""
    handler.original = getattr(EKSResponse, handler.__name__, None)
    setattr(EKSResponse, handler.__name__, handler)
    return handler


def cluster_of(request):
    return request.eks_backend.describe_cluster(request._get_param("name"))


def group_of(request):
    return request.eks_backend.describe_nodegroup(request._get_param("name"), request._get_param("nodegroupName"))


def entry_of(request):
    entry = cluster_of(request).entries.get(request._get_param("principalArn"))
    if not entry:
        raise ResourceNotFoundException(message="The specified principalArn could not be found.")
    return entry


def check_version(request, version):
    if version != cluster_of(request).version:
        raise InvalidParameterException(message="Nodegroup Kubernetes version should be equal to Cluster version.")


def resize(request, group, size):
    """Starts or ends instances, with the tags that EKS gives them."""
    ec2 = ec2_backends[request.current_account][request.region]
    while len(group.members) > size:
        ec2.terminate_instances([group.members.pop().id])
    while len(group.members) < size:
        tags = {"eks:cluster-name": group.cluster_name, "eks:nodegroup-name": group.nodegroup_name}
        subnet = ec2.get_subnet(group.subnets[len(group.members) % len(group.subnets)])
        template = {"LaunchTemplateId": group.launch_template["id"], "Version": group.launch_template["version"]}
        group.members += ec2.run_instances(
            next(iter(ec2.amis)), 1, None, [],
            instance_type=ec2._get_template_from_args(template).data["InstanceType"], is_instance_type_default=False,
            launch_template=template, subnet_id=subnet.id, placement=subnet.availability_zone, tags={"instance": tags},
        ).instances


@action
def create_cluster(self):
    """moto forgets the access configuration."""
    result = create_cluster.original(self)
    cluster = cluster_of(self)
    cluster.access_config, cluster.entries = self._get_param("accessConfig"), {}
    return result


@action
def update_cluster_version(self):
    cluster_of(self).version = self._get_param("version")
    return ActionResult({"update": UPDATE})


@action
def describe_update(self):
    return ActionResult({"update": UPDATE})


@action
def create_nodegroup(self):
    """moto starts no instances, and makes up an SSH key, for which the provider would replace the group."""
    check_version(self, self._get_param("version", cluster_of(self).version))
    result = create_nodegroup.original(self)
    group = group_of(self)
    group.remote_access, group.members = self._get_param("remoteAccess"), []
    resize(self, group, group.scaling_config["desiredSize"])
    return result


@action
def update_nodegroup_config(self):
    result = update_nodegroup_config.original(self)
    group = group_of(self)
    resize(self, group, group.scaling_config["desiredSize"])
    return result


@action
def update_nodegroup_version(self):
    group = group_of(self)
    version = self._get_param("version", cluster_of(self).version)
    check_version(self, version)
    group.version = version
    group.launch_template.update(self._get_param("launchTemplate", {}))
    resize(self, group, 0)
    resize(self, group, group.scaling_config["desiredSize"])
    return ActionResult({"update": UPDATE})


@action
def delete_nodegroup(self):
    resize(self, group_of(self), 0)
    return delete_nodegroup.original(self)


@action
def create_access_entry(self):
    cluster, principal = cluster_of(self), self._get_param("principalArn")
    entry = {"clusterName": cluster.name, "principalArn": principal, "type": self._get_param("type", "STANDARD")}
    cluster.entries[principal] = {**entry, "tags": self._get_param("tags"), "policies": {}}
    return describe_access_entry(self)


@action
def describe_access_entry(self):
    return ActionResult({"accessEntry": entry_of(self)})


@action
def delete_access_entry(self):
    del cluster_of(self).entries[entry_of(self)["principalArn"]]
    return EmptyResult()


@action
def associate_access_policy(self):
    policy = {"policyArn": self._get_param("policyArn"), "accessScope": self._get_param("accessScope")}
    entry_of(self)["policies"][policy["policyArn"]] = policy
    return ActionResult({"associatedAccessPolicy": policy})


@action
def list_associated_access_policies(self):
    return ActionResult({"associatedAccessPolicies": list(entry_of(self)["policies"].values())})


@action
def disassociate_access_policy(self):
    del entry_of(self)["policies"][self._get_param("policyArn")]
    return EmptyResult()
