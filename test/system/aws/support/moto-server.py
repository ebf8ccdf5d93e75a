"""Starts moto, after correcting two things that it gets wrong about launch templates, and its EKS."""

import moto_eks
from moto.ec2.models.instances import InstanceBackend
from moto.ec2.models.launch_templates import LaunchTemplate
from moto.server import main

create_version = LaunchTemplate.create_version
run_instances = InstanceBackend.run_instances


def create_version_without_own_tags(self, data, description):
    """moto reports a template's own tags as tags for its instances, which the provider takes for drift."""
    specifications = [one for one in data.get("TagSpecifications", []) if one["ResourceType"] != "launch-template"]
    return create_version(self, {**data, "TagSpecifications": specifications}, description)


def run_instances_from_template(self, *args, **settings):
    """moto gives a group's instances a second root volume, and neither their metadata options nor their volume tags."""
    if settings.get("launch_template"):
        data = self._get_template_from_args(settings["launch_template"]).data
        settings["block_device_mappings"] = data["BlockDeviceMappings"]
        settings["metadata_options"] = data["MetadataOptions"]
        for one in data["TagSpecifications"]:
            settings["tags"].setdefault(one["ResourceType"], {tag["Key"]: tag["Value"] for tag in one["Tags"]})
    return run_instances(self, *args, **settings)


LaunchTemplate.create_version = create_version_without_own_tags
InstanceBackend.run_instances = run_instances_from_template
main()
