import { expect, test } from "bun:test";
import { VERSION } from "../../../../lib/api/version.ts";
import { yamlStream } from "../../../../lib/encoding/yaml/write.ts";
import { installation } from "../../../../lib/install/index.ts";
import { parseManifests, resourceOf } from "../../../../lib/kube/manifests.ts";
import { resource } from "../../../../lib/kube/resource.ts";
import { clusterctl, MANAGER_IMAGE } from "../../lab/clusterctl.ts";
import { inLab } from "../../lab/suite.ts";
import { management } from "../support/management.ts";
import { Site } from "../support/site.ts";

const generate = (flags = [], settings = {}) =>
  clusterctl(["generate", "provider", "--infrastructure=terraform", ...flags], settings);
const idOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;

inLab("the release folder", () => {
  test("comes through clusterctl's substitution as the installation", async () => {
    const generated = new Map(parseManifests(await generate()).map((object) => [idOf(object), object]));
    const wanted = parseManifests(yamlStream(installation({ image: MANAGER_IMAGE })));
    expect([...generated.keys()].sort()).toEqual(wanted.map(idOf).sort());
    for (const object of wanted) expect(generated.get(idOf(object))).toMatchObject(object);
  });

  test("keeps no mention of the default namespace or image when given others", async () => {
    const images = { "infrastructure-terraform": { repository: "mirror.test/platform" } };
    const text = await generate(["--target-namespace=elsewhere"], { images });
    expect(text).toContain("namespace: elsewhere");
    expect(text).toContain("image: mirror.test/platform/captf:released");
    expect(text.match(/.*(captf-system|sandbox\.local).*/g)).toBeNull();
  });

  test("is installed whole by clusterctl init", async () => {
    const { kube } = await management();
    for (const object of installation({ image: MANAGER_IMAGE })) {
      const { metadata } = await kube.get(resourceOf(object), object.metadata);
      expect(metadata.labels["cluster.x-k8s.io/provider"], idOf(object)).toBe("infrastructure-terraform");
    }
    const { items } = await kube.list(resource("clusterctl.cluster.x-k8s.io/v1alpha3", "Provider"), {});
    expect(items.find(({ providerName }) => providerName === "terraform").version).toBe(`v${VERSION}`);
  });

  test.each([
    ["default", undefined, "MachineDeployment"],
    ["machinepool", "machinepool", "MachinePool"],
    ["clusterclass", "clusterclass", "ClusterClass"],
  ])("has a %s template that the API server accepts", async (name, flavor, kind) => {
    const site = await Site.create(`dry-${name}`);
    const text = await site.generate(flavor);
    const objects = parseManifests(text);
    expect(objects.map((object) => object.kind)).toContain(kind);
    for (const flags of [[], ["--server-side"]]) {
      const accepted = await site.apply(text, "--dry-run=server", "--validate=strict", ...flags);
      expect(accepted.trim().split("\n")).toHaveLength(objects.length);
    }
  });
});
