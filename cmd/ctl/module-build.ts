import { printable } from "../../lib/encoding/text.ts";
import { command } from "../command.ts";
import { type Flag, path, positional, repeated, required, textFlag, toggle } from "../flags.ts";
import { imageTag } from "../image-flags.ts";
import { untilTerminated } from "../termination.ts";
import { INCLUDE, LAYOUT, ROLE, ROOT_FLAGS, withDefaultLayout } from "./module-flags.ts";

function pairs(description: string): Flag<Record<string, string>> {
  const read = (given: string): Record<string, string> | undefined =>
    /^[^=,]+=[^=,]+(,[^=,]+=[^=,]+)*$/.test(given)
      ? Object.fromEntries(given.split(",").map((pair) => pair.split("=")))
      : undefined;
  return {
    type: "string",
    description,
    valueHint: "KEY=VALUE,...",
    read,
    expected: "KEY=VALUE pairs with commas between them",
  };
}

const PLATFORMS: Flag<string[]> = {
  type: "string",
  description: "The platforms to build for (default: this machine's). Several make an index.",
  valueHint: "linux/ARCH,...",
  repeats: true,
  read(given) {
    const architectures = given
      .split(",")
      .map((one) => /^linux\/(amd64|arm64)$/.exec(one.trim().replace("arm64/v8", "arm64"))?.[1]);
    return architectures.every((one) => one !== undefined) ? architectures : undefined;
  },
  expected: "linux/amd64, linux/arm64, or both with a comma between them",
};

export const build = command({
  meta: {
    description:
      "Build an image from a module, its child modules, its providers and Terraform or OpenTofu, without Docker. Prints the image's name with its digest.",
  },
  args: {
    DIR: positional("The module's directory"),
    role: ROLE,
    layout: LAYOUT,
    ...ROOT_FLAGS,
    tag: { ...required(imageTag("The image's name")), alias: "t" },
    push: toggle("Push the image, with the logins in Docker's config.json"),
    file: { ...path("FILE", "The OCI archive to write (default module-image.tar, and none with --push)"), alias: "f" },
    base: textFlag(
      "REF",
      "The image or OCI archive to build on (default: none, so the image has no shell and no libc)",
    ),
    runtime: repeated(
      textFlag(
        "tofu|terraform|PATH",
        "The Terraform or OpenTofu binary to include (default: tofu if it is on PATH, else terraform); repeat it with a binary for each other platform",
      ),
    ),
    platform: PLATFORMS,
    providers: path("DIR", "Take providers only from this mirror"),
    include: INCLUDE,
    capacity: pairs("A machine's resources, for scaling from zero, such as cpu=4,memory=16Gi"),
    "node-info": pairs("A machine's architecture and operatingSystem"),
  },
  examples: [
    ". --role cluster --tag registry.example/team/cluster:v1 --push",
    "machine --role machine -t localhost/machine:dev --capacity cpu=4,memory=16Gi",
    ". --role cluster -t localhost/cluster:dev --platform linux/amd64,linux/arm64 --runtime ./arm64/tofu",
  ],
  async run({ "node-info": nodeInfo, platform, ...flags }, { args: [directory = ""] }) {
    const { buildModule } = await import("../../lib/module/build/index.ts");
    const log = (await import("../../lib/term/logger.ts")).plainLogger();
    const say = (line: string): void => log.info(printable(line));
    const architectures = platform?.length ? [...new Set(platform)].sort() : undefined;
    const options = { ...withDefaultLayout(directory, flags), nodeInfo, architectures, directory, say };
    console.log(`${flags.tag}@${await buildModule({ ...options, signal: untilTerminated() })}`);
    return 0;
  },
});
