import { basename, join, relative } from "node:path";
import { VERSION } from "../lib/api/version.ts";
import { caRoots, type Image, makeImage, NON_ROOT } from "../lib/oci/image.ts";
import { installPinned } from "../lib/sandbox/programs.ts";
import { LOADER, MANAGER_IMAGE_PATHS } from "../lib/workspace/resources/pod-paths.ts";
import type { Platform } from "./compile.ts";

const LIBRARIES = ["libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0"];

/** conda-forge's glibc, pinned to the build. From 2.34 on it resolves names with no further library. */
const GLIBC = {
  amd64: {
    pin: "sysroot_linux-64=2.39=he3f20f0_6",
    triple: "x86_64-conda-linux-gnu",
    loader: "/lib64/ld-linux-x86-64.so.2",
  },
  arm64: {
    pin: "sysroot_linux-aarch64=2.39=ha02d93b_5",
    triple: "aarch64-conda-linux-gnu",
    loader: "/lib/ld-linux-aarch64.so.1",
  },
};

/** The folder of the image's libraries. */
export async function installGlibc(architecture: Platform["architecture"]): Promise<string> {
  const { pin, triple } = GLIBC[architecture];
  return join(await installPinned(console.error, "glibc for the image", [pin]), triple, "sysroot/lib64");
}

/** The binary, its loader and libc, and CA roots. Nothing in it comes from the building machine. */
export async function managerImage(binary: string, architecture: Platform["architecture"]): Promise<Image> {
  const { loader } = GLIBC[architecture];
  const { binary: entryPoint, libraries } = MANAGER_IMAGE_PATHS;
  const sysroot = await installGlibc(architecture);
  const glibc = [loader, ...LIBRARIES.map((name) => join(libraries, name))].map((path) => ({
    path,
    from: join(sysroot, basename(path)),
    executable: true,
  }));
  // Relative, so that it also holds where the image is mounted as a volume.
  const loaderLink = { path: join(libraries, LOADER), link: relative(libraries, loader) };
  return makeImage(
    [[...glibc, loaderLink, caRoots()], [{ path: entryPoint, from: binary, executable: true }]],
    {
      Entrypoint: [entryPoint],
      User: NON_ROOT,
      Env: ["PATH=/usr/local/bin"],
      Labels: { "org.opencontainers.image.title": "captf", "org.opencontainers.image.version": VERSION },
    },
    { architecture, settings: {}, layers: [] },
  );
}
