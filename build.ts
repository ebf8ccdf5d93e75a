import { checkArgs } from "./cmd/check-args.ts";
import { command, execute } from "./cmd/command.ts";
import { toggle } from "./cmd/flags.ts";
import { imageTag } from "./cmd/image-flags.ts";
import { UsageError } from "./lib/term/usage-error.ts";
import { compile } from "./scripts/compile.ts";

const BINARY = "dist/captf";

const build = command({
  meta: { description: `Write the executable ${BINARY}` },
  examples: ["--image registry.example/captf:v1 --push", "--release --image registry.example/captf:v1"],
  args: {
    image: imageTag("Also write the manager's image under this name, to dist/captf-image.tar"),
    push: toggle("Push the image too"),
    release: toggle("Write dist/release, with the binaries, the image and the folder for clusterctl"),
  },
  async run({ image, push, release }) {
    if (push && !image) throw new UsageError("--push needs --image");
    await compile(BINARY);
    if (!image && !release) return 0;
    const { buildImage, buildRelease } = await import("./scripts/release.ts");
    if (release) await buildRelease(push, image);
    else if (image) await buildImage(BINARY, image, push);
    return 0;
  },
});

try {
  await execute(build, await checkArgs(build, "npm run build --", process.argv.slice(2)));
} catch (error) {
  // The bundler's errors have a file and a line, which Bun prints best.
  if (!(error instanceof Error) || error instanceof AggregateError) throw error;
  console.error(`build: ${error.message}`);
  process.exit(error instanceof UsageError ? 2 : 1);
}
