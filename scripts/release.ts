import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../lib/encoding/json.ts";
import { LOCAL_IMAGE } from "../lib/install/index.ts";
import { writeArchive } from "../lib/oci/archive.ts";
import type { Image } from "../lib/oci/image.ts";
import { pushImage } from "../lib/oci/push.ts";
import { writeClusterctlRelease } from "./clusterctl.ts";
import { compile } from "./compile.ts";
import { managerImage } from "./manager-image.ts";

const RELEASE = "dist/release";

async function deliver(file: string, name: string, images: Image[], push: boolean): Promise<void> {
  console.log(`Wrote ${file}: ${name}@${await writeArchive(file, name, images)}`);
  if (push) console.log(`Pushed ${name}@${await pushImage(name, images)}`);
}

/** The image for this machine's architecture. On Linux it holds the binary given. */
export async function buildImage(binary: string, name: string, push: boolean): Promise<void> {
  const architecture = process.arch === "arm64" ? "arm64" : "amd64";
  const scratch = mkdtempSync("dist/linux-");
  try {
    const forLinux = process.platform === "linux" ? binary : join(scratch, "captf");
    if (forLinux !== binary) await compile(forLinux, { os: "linux", architecture });
    await deliver("dist/captf-image.tar", name, [await managerImage(forLinux, architecture)], push);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

/** The four binaries, one image for both Linux platforms, and clusterctl's folder. */
export async function buildRelease(push: boolean, name = LOCAL_IMAGE): Promise<void> {
  rmSync(RELEASE, { recursive: true, force: true });
  const images: Image[] = [];
  for (const os of ["linux", "darwin"] as const) {
    for (const architecture of ["amd64", "arm64"] as const) {
      const binary = join(RELEASE, `captf-${os}-${architecture}`);
      await compile(binary, { os, architecture });
      console.log(`Wrote ${binary}`);
      if (os === "linux") images.push(await managerImage(binary, architecture));
    }
  }
  console.log(`Wrote ${writeClusterctlRelease(RELEASE, name)}`);
  await deliver(join(RELEASE, "captf-image.tar"), name, images, push);
  writeChecksums();
}

/** Covers every file of the release, in the format of sha256sum. */
function writeChecksums(): void {
  const files = readdirSync(RELEASE, { recursive: true, encoding: "utf8" })
    .filter((file) => statSync(join(RELEASE, file)).isFile())
    .sort();
  const lines = files.map((file) => `${sha256(readFileSync(join(RELEASE, file)))}  ${file}\n`);
  writeFileSync(join(RELEASE, "checksums.txt"), lines.join(""));
}
