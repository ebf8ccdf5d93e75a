import { ANNOTATION } from "../../lib/api/keys.ts";
import { namespaces } from "../../lib/kube/builtin.ts";
import { scratch } from "../support/programs.ts";
import { CAPI_CRDS, Sandbox } from "../support/sandbox.ts";
import { createIdentity, terraformMachines } from "./fleet.ts";
import { standInNode } from "./node.ts";

/** A control plane with the stand-in node, and no manager yet. */
export async function startSite(binary = undefined) {
  const sandbox = await Sandbox.start(
    ["--no-manager", "--no-node", ...(CAPI_CRDS ? ["--no-capi", `--capi-crds=${CAPI_CRDS}`] : [])],
    [],
    {},
    binary,
  );
  const { kube } = sandbox;
  const over = new AbortController();
  await createIdentity(kube);
  await kube.create(namespaces, { metadata: { name: "baseline" } });
  /** A machine that the manager leaves alone, for raw writes. */
  const unmanaged = async (name) => {
    const key = { namespace: "baseline", name };
    const metadata = { ...key, annotations: { [ANNOTATION.managedBy]: "bench" } };
    await kube.create(terraformMachines, { metadata, spec: { source: { image: "none:v1" } } });
    const conditions = Array.from({ length: 15 }, (_, index) => ({
      type: `Condition${index}`,
      status: "True",
      reason: "AsLargeAsARealStatus",
      message: "A sentence of about the length that a condition has.",
      lastTransitionTime: "2030-01-01T00:00:00Z",
    }));
    await kube.patch(terraformMachines, key, { status: { conditions } }, "status");
    return key;
  };
  return {
    sandbox,
    kube,
    unmanaged,
    baseline: await unmanaged("one"),
    node: standInNode(kube, scratch("cloud"), over.signal),
    async [Symbol.asyncDispose]() {
      over.abort();
      await sandbox[Symbol.asyncDispose]();
    },
  };
}
