import { expect } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { elfRequirements } from "../../../lib/module/build/elf.ts";
import { writeArchive } from "../../../lib/oci/archive.ts";
import { makeImage } from "../../../lib/oci/image.ts";
import { HOST_ARCHITECTURE } from "../../../lib/oci/manifest.ts";
import { pullImage } from "../../../lib/oci/pull.ts";
import { CAPTF, mustRun, run, scratch } from "../../support/programs.ts";
import { test } from "../../support/scenario.ts";
import { tree } from "../../support/tree.ts";

const OTHER = HOST_ARCHITECTURE === "amd64" ? "arm64" : "amd64";
const NULL = "registry.terraform.io/hashicorp/null";

/** The header of a static program, which is all that a build reads of one that it cannot run. */
function program(architecture, text = "") {
  const header = Buffer.alloc(64);
  header.write("7f454c460201", "hex");
  header.writeUInt16LE({ amd64: 62, arm64: 183 }[architecture], 18);
  return Buffer.concat([header, Buffer.from(text)]);
}

test.skipIf(process.platform !== "linux")(
  "an index has each platform's own programs, and show describes it",
  async () => {
    const release = (version) => program(OTHER, `github.com/opentofu/opentofu/internal/ ${version}`);
    const provider = (mirror, platform, architecture = platform) => ({
      [`${mirror}/${NULL}/3.3.0/linux_${platform}/terraform-provider-null`]: program(architecture),
    });
    const cwd = tree({
      "m/main.tf": `resource "null_resource" "a" {}
      variable "sizes" {
        type        = map(object({ gb = number, fast = optional(bool) }))
        description = "By name."
      }
      variable "zone" { default = "north" }
      variable "password" {
        default   = "hunter2"
        sensitive = true
      }
      variable "machine_name" {}
      output "provider_id" { value = "a" }\n`,
      "other/tofu": release("1.11.5"),
      "other/old": release("1.9.0"),
      ...provider("both", HOST_ARCHITECTURE),
      ...provider("both", OTHER),
      ...provider("lacking", HOST_ARCHITECTURE),
      ...provider("mislabelled", OTHER, HOST_ARCHITECTURE),
    });
    await mustRun(["chmod", "-R", "+x", "both", "mislabelled"], { cwd });
    const module = (...args) => run([CAPTF, "ctl", "module", ...args], { cwd });
    const build = (...flags) => module("build", "m", "--role=machine", "--tag=localhost/m:v1", ...flags);
    const archive = join(cwd, "module-image.tar");
    await writeArchive(join(cwd, "base.tar"), "localhost/base:v1", [await makeImage([[{ path: "a", content: "" }]])]);

    for (const [flags, message] of [
      [["--providers=both"], `there is no runtime for linux/${OTHER}; download tofu 1.11.5`],
      [["--providers=both", "--runtime=other/old"], "is not tofu 1.11.5"],
      [["--providers=both", "--runtime=other/tofu", "--base=base.tar"], `has no image for linux/${OTHER}`],
      [["--providers=lacking", "--runtime=other/tofu"], `for linux/${OTHER}, init failed`],
      [["--providers=mislabelled", "--runtime=other/tofu"], `terraform-provider-null is for ${HOST_ARCHITECTURE}`],
    ])
      expect((await build(`--platform=linux/${OTHER}`, ...flags)).stderr).toContain(message);
    expect(existsSync(archive)).toBe(false);
    expect((await module("show", "base.tar")).stderr).toContain("has none of the labels io.captf.variables-schema");

    const built = await build("--platform=linux/amd64,linux/arm64", "--providers=both", "--runtime=other/tofu");
    expect(built.code, built.stderr).toBe(0);
    const locks = new Set();
    for (const architecture of [HOST_ARCHITECTURE, OTHER]) {
      const image = await pullImage(archive, {}, architecture);
      const root = scratch();
      for (const layer of image.layers) await mustRun(["tar", "xz", "-C", root], { input: await buffer(layer.read()) });
      const files = [...new Bun.Glob("**").scanSync(root)];
      expect(files).toContain(
        `captf/providers/registry.opentofu.org/hashicorp/null/3.3.0/linux_${architecture}/terraform-provider-null`,
      );
      const programs = files.flatMap((file) => elfRequirements(join(root, file))?.architecture ?? []);
      expect(new Set([image.architecture, ...programs])).toEqual(new Set([architecture]));
      expect(JSON.stringify(image.settings)).not.toContain("hunter2");
      locks.add(readFileSync(join(root, "captf/module/.terraform.lock.hcl"), "utf8"));
    }
    expect(locks.size).toBe(2);

    expect(JSON.parse((await module("show", archive, "-o", "json")).stdout)).toMatchObject({
      variables: [
        { name: "password", type: "any", required: false, sensitive: true },
        {
          name: "sizes",
          type: "map(object({ fast = optional(bool), gb = number }))",
          required: true,
          description: "By name.",
        },
        { name: "zone", default: "north" },
      ],
      outputs: [{ name: "provider_id", sensitive: false }],
      providers: [{ source: "registry.opentofu.org/hashicorp/null", version: "3.3.0" }],
      warnings: [],
    });
    expect((await module("show", archive)).stdout).toMatch(/zone +any; default "north"/);
  },
);
