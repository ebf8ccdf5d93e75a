import { checkArgs } from "../check-args.ts";
import { command } from "../command.ts";
import { printManifests } from "../crds.ts";
import { matching, toggle } from "../flags.ts";

export const install = command({
  meta: { description: "Print all the manifests that install CAPTF, for kubectl apply -f -" },
  standalone: true,
  passthrough: "MANAGER FLAGS",
  examples: ["--image registry.example/captf:v0.1.0 | kubectl apply -f -", "--monitoring -- --hold-first-apply"],
  args: {
    image: matching(
      "REF",
      "The manager's image (default localhost/captf, tagged with this version)",
      "[\\w[][\\w.:/@[\\]-]*",
      "an image reference",
    ),
    monitoring: toggle("Add a PodMonitor, alert rules and a Grafana dashboard"),
    "network-policy": toggle(
      "Add a NetworkPolicy that lets only namespaces labelled metrics=enabled reach the manager",
    ),
    "topology-approve": toggle("Grant the RBAC verb approve to Cluster API's topology controller"),
  },
  async run(flags, { passthrough: managerFlags }) {
    await checkArgs((await import("../manager.ts")).manager, "captf manager", managerFlags);
    const { installation, LOCAL_IMAGE } = await import("../../lib/install/index.ts");
    const { image = LOCAL_IMAGE, "network-policy": networkPolicy, "topology-approve": topologyApprove } = flags;
    const monitoring = flags.monitoring ? (await import("../../lib/install/monitoring.ts")).monitoring() : [];
    await printManifests([...installation({ image, managerFlags, networkPolicy, topologyApprove }), ...monitoring]);
  },
});
